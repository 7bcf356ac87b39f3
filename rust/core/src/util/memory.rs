//! Refuses what memory cannot hold. A failed allocation would abort the whole process.

use bytemuck::Zeroable;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

/// Requests below this many bytes are granted without a check.
const SMALL: f64 = 4e6;
/// Requests below this many bytes are not compared with the machine's memory, which is slow to read.
const MODERATE: f64 = 256e6;

/// Fails with [`Error::Limit`] if `what`, which takes about `bytes`, cannot fit in memory.
///
/// The limits are the machine's memory, its container's, and any cap on the process (`ulimit -v`).
pub fn ensure_room(bytes: f64, what: impl FnOnce() -> String) -> Result<()> {
    if bytes < SMALL {
        return Ok(());
    }
    let cause = match (bytes >= MODERATE).then(machine_memory).flatten() {
        Some(room) if bytes > room => format!("this machine has {:.1} GB of memory", room / 1e9),
        _ if !can_allocate(bytes as usize) => "the process may not have so much more memory".into(),
        _ => return Ok(()),
    };
    let size = match bytes {
        ..1e9 => format!("{:.0} MB", bytes / 1e6),
        ..1e13 => format!("{:.1} GB", bytes / 1e9),
        _ => format!("{bytes:.1e} bytes"),
    };
    Err(Error::Limit(format!("{} would take about {size}, and {cause}", what())))
}

/// The bytes of memory that the machine or its container has, if that can be told.
fn machine_memory() -> Option<f64> {
    let memory = MemoryRefreshKind::nothing().with_ram();
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(memory));
    // sysinfo gives 0 where it cannot tell, as without /proc, and `cgroup_limits` then panics.
    let total = Some(system.total_memory()).filter(|&total| total > 0)?;
    Some(system.cgroup_limits().map_or(total, |limits| limits.total_memory) as f64)
}

/// Reserves the bytes and gives them back. No page is touched, so this is quick at any size.
fn can_allocate(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let granted = trial.try_reserve_exact(bytes).is_ok();
    // Otherwise the compiler may remove the unused allocation, and take it to succeed.
    std::hint::black_box(&trial);
    granted
}

/// Checks a result whose size is not known beforehand, each time that it has grown by a quarter.
#[derive(Default)]
pub struct Growth {
    granted: f64,
}

impl Growth {
    /// Fails unless a result that now takes `bytes` has room for as many again, as a vector needs.
    pub fn ensure_room(&mut self, bytes: f64, what: impl FnOnce() -> String) -> Result<()> {
        if bytes > self.granted {
            self.granted = 1.25 * bytes;
            ensure_room(bytes, what)?;
        }
        Ok(())
    }
}

/// `len` zeros, or [`Error::Limit`]. Pages that are never written cost nothing.
pub fn zeros<T: Zeroable>(len: usize, what: &str) -> Result<Vec<T>> {
    let bytes = len as f64 * size_of::<T>() as f64;
    ensure_room(bytes, || what.to_owned())?;
    let zeros = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        Error::Limit(format!("the system refused {:.1} GB of memory for {what}", bytes / 1e9))
    })?;
    #[cfg(target_os = "linux")]
    prefer_huge_pages(&zeros);
    Ok(zeros)
}

/// Faulting in a large array by small pages takes longer than most of the loops that fill one.
#[cfg(target_os = "linux")]
pub(crate) fn prefer_huge_pages<T>(array: &[T]) {
    const HUGE: usize = 2 << 20;
    let start = array.as_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE);
    let bytes = size_of_val(array).saturating_sub(skipped) / HUGE * HUGE;
    if bytes > 0 {
        // SAFETY: the range lies within the array, and this advice changes none of its content.
        #[expect(unsafe_code)]
        unsafe {
            libc::madvise(start.add(skipped).cast_mut().cast(), bytes, libc::MADV_HUGEPAGE);
        }
    }
}
