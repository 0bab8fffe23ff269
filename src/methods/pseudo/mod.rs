//! Pseudo-labelling as in Section 4.2 of Yao et al. (2020), with and without k_dist and k_rgb.
//!
//! k_dist weights a prediction's confidence by the distance to the nearest label of its class, and k_rgb by the
//! difference in colour from that label.

mod methods;
mod proximity;
mod rounds;
mod state;
#[cfg(test)]
mod tests;

pub use methods::{Pseudo, PseudoDist, PseudoDistRgb, PseudoLabelling};
