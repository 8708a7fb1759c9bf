//! Rewrites of the shape of data: lanes, composites, matrices, and the memory that holds them.

mod compute_in_vector_lane;
mod compute_lane_by_lane;
mod nest_variable;
mod route_through_aggregate;
mod route_through_composite;
mod route_through_matrix;
mod route_through_twin;
mod route_through_workgroup;

mod componentwise;
mod memory_route;
mod parts;
mod rewrite;
#[cfg(test)]
mod tests;
mod wrapping;
