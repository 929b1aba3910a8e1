// The twin of inline_chain.c.
#![no_main]

static mut KEPT: *mut u8 = std::ptr::null_mut();

extern "C" {
    fn malloc(size: usize) -> *mut u8;
}

#[inline(always)]
fn inner() {
    let kept = unsafe { malloc(1000003) }; // the allocating call
    unsafe { std::ptr::addr_of_mut!(KEPT).write_volatile(kept) };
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
