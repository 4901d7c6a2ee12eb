mod api;
mod client;
mod cluster;
mod controller;
mod diagnosis;
mod filters;
mod objects;
mod quantity;
#[cfg(test)]
mod testing;
