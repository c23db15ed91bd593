//! Sharing data between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex, ignoring poison. Use it for data that a panic cannot have left half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
