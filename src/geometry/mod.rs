//! Neighbours and local shape.
