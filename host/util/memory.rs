//! Memory layouts that suit the processor's caches.

use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use memmap2::MmapMut;

/// The offset at which to start the data in a large buffer that will be copied.
///
/// Such buffers start on a page boundary, and the copy often lands a header's length into another
/// buffer. AMD's Zen 3 copies 20 times slower if that shift is under 32 bytes.
pub const COPY_OFFSET: usize = 64;

/// A type that [`Slots`] can hold.
///
/// # Safety
/// All zero bytes must be a valid value of the type, and it must need no dropping.
pub unsafe trait Slot: Sync {}
unsafe impl Slot for AtomicU16 {}
unsafe impl Slot for AtomicU32 {}
unsafe impl Slot for AtomicU64 {}

/// A fixed-size table of atomics, for random access by several threads. It starts as zeros.
///
/// Nearly every access misses the processor's caches. On ordinary pages it also misses the TLB,
/// which costs more, so the table asks for huge pages.
pub struct Slots<T, const N: usize> {
    slots: *const [T; N],
    _memory: MmapMut,
}

// SAFETY: the table only lends out shared references, and `T` is `Sync`.
unsafe impl<T: Slot, const N: usize> Send for Slots<T, N> {}
unsafe impl<T: Slot, const N: usize> Sync for Slots<T, N> {}

impl<T: Slot, const N: usize> Default for Slots<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Slot, const N: usize> Slots<T, N> {
    pub fn new() -> Self {
        let layout = std::alloc::Layout::new::<[T; N]>();
        let mut memory = MmapMut::map_anon(layout.size())
            .unwrap_or_else(|_| std::alloc::handle_alloc_error(layout));
        crate::os::advise_huge_pages(&memory);
        Self {
            slots: memory.as_mut_ptr().cast(),
            _memory: memory,
        }
    }

    #[inline(always)]
    pub fn all(&self) -> &[T; N] {
        // SAFETY: the mapping is aligned to a page, holds valid values, and lives as long as
        // `self`.
        unsafe { &*self.slots }
    }

    /// Returns the slot for a hash.
    #[inline(always)]
    pub fn at(&self, hash: u64) -> &T {
        &self.all()[hash as usize % N]
    }

    /// Prefetches the slot for a hash, which will be needed soon.
    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        let _slot = std::ptr::from_ref(self.at(hash));
        // SAFETY: every x86-64 processor has the instruction, and it is only a hint.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_slot.cast());
        }
    }
}
