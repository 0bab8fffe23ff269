//! The program's allocator. It ends with one line of advice when memory runs out, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout};
use std::io::{self, Write};
use std::process;
use std::sync::Once;

use mimalloc::MiMalloc;

/// mimalloc reuses large buffers and asks for huge pages, where the system's allocator would fault every page in again.
pub struct Allocator;

// SAFETY: every call goes to mimalloc with its arguments unchanged. Stable Rust has no other hook for a failed allocation.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract of `GlobalAlloc`.
        checked(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { MiMalloc.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn checked(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        out_of_memory(size);
    }
    block
}

/// Nothing here allocates. Any other thread that runs out waits for the exit.
#[cold]
fn out_of_memory(size: usize) {
    static EXIT: Once = Once::new();
    EXIT.call_once(|| {
        let advice = "thin the cloud, pass a lower --threads or, to label and train, --max-points, or allow more memory; finished runs and earlier outputs are kept";
        writeln!(io::stderr(), "error: out of memory, asking for {} MB more: {advice}", size.div_ceil(1_000_000)).ok();
        process::exit(1);
    });
}
