//! Words for people, and what each audience may see.
