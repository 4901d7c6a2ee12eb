//! What the controllers and the scheduler end up with after some changes. Pure.

mod edit;

pub use self::edit::{Cut, Edit};
