//! Kernels for NVIDIA's tensor cores. Factors are rounded to 11 significant bits, as TF32 or f16, and sums are f32.
//!
//! They rely on how `mma.sync` spreads a fragment over the 32 lanes of a warp, which the PTX manual fixes: eight groups
//! of four lanes, where a group has a row of the left factor and a column of the right, and its lanes share the terms.

pub mod checks;
pub mod matmul;
mod mma;
pub mod tower;

use std::cell::Cell;

use burn_cubecl::CubeRuntime;
use cubecl::ir::features::MmaConfig;
use cubecl::ir::{ElemType, FloatKind};
use cubecl::prelude::*;

thread_local! {
    static IS_DISABLED: Cell<bool> = const { Cell::new(false) };
}

/// Does `work` with the kernels that this thread launches in f32, so that they can be checked to a fine tolerance.
pub fn disabled<T>(work: impl FnOnce() -> T) -> T {
    IS_DISABLED.set(true);
    let result = work();
    IS_DISABLED.set(false);
    result
}

/// Whether to use them. A GPU has them from Ampere on, and no other runtime has this shape of product.
pub fn are_usable<R: CubeRuntime>(client: &ComputeClient<R>) -> bool {
    let [factor, sum] = [FloatKind::TF32, FloatKind::F32].map(|kind| ElemType::Float(kind).into());
    let product = MmaConfig {
        a_type: factor,
        b_type: factor,
        cd_type: sum,
        m: 16,
        n: 8,
        k: 8,
    };
    !IS_DISABLED.get() && client.properties().features.matmul.mma.contains(&product)
}
