// The twin of inline_chain.c.
#![no_main]

use std::hint::black_box;

extern "C" {
    fn malloc(size: usize) -> *mut u8;
}

#[inline(always)]
fn inner() {
    let kept = unsafe { malloc(black_box(1000003)) }; // the allocating call
    black_box(kept);
}

#[inline(always)]
fn middle() {
    inner();
}

#[inline(never)]
fn outer() {
    middle();
}

#[inline(always)]
fn dispatch() {
    outer();
}

#[no_mangle]
pub extern "C" fn main() -> i32 {
    dispatch();
    0
}
