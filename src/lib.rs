mod api;
mod cluster;
mod filters;
mod objects;
mod quantity;
