//! A large array of cache lines, for random access.

use std::io;

use memmap2::MmapMut;

pub const LINE_BYTES: usize = 64;

pub type Line = [u8; LINE_BYTES];

/// Each line is aligned, so that reading it misses the processor's cache only once. The array asks
/// for huge pages, since a miss of the TLB costs more still.
pub struct Lines(MmapMut);

impl Lines {
    /// Makes `count` lines of zeros.
    pub fn new(count: usize) -> io::Result<Self> {
        let memory = MmapMut::map_anon(count * LINE_BYTES)?;
        crate::os::advise_huge_pages(&memory);
        Ok(Self(memory))
    }

    #[inline]
    pub fn all(&self) -> &[Line] {
        self.0.as_chunks().0
    }

    #[inline]
    pub fn all_mut(&mut self) -> &mut [Line] {
        self.0.as_chunks_mut().0
    }
}

/// Starts to load a line that will be needed soon.
#[inline]
pub fn prefetch(_line: &Line) {
    // SAFETY: every x86-64 processor has the instruction, and it is only a hint.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
            _line.as_ptr().cast(),
        );
    }
}
