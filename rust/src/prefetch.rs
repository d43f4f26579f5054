//! Asking for memory before it is needed.

/// Starts to load the line of the cache that holds `items[at]`, without waiting for it.
///
/// `at` may be out of bounds. Stable Rust has such an instruction for x86-64 only.
#[inline(always)]
pub fn prefetch<T>(items: &[T], at: usize) {
    let _address = items.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch faults at no address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}
