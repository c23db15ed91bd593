//! All that differs between Linux and macOS. No other file asks which system it is built for.
//!
//! Where macOS lacks something, each function says what happens there.

use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use memmap2::MmapMut;
use rustix::time::ClockId;

const IS_LINUX: bool = cfg!(target_os = "linux");
const IS_MACOS: bool = cfg!(target_os = "macos");

/// A socket's address holds a path of 107 bytes on Linux, and of 103 on macOS.
const MAX_SOCKET_PATH_BYTES: usize = 100;

/// The clock that starts at boot, and keeps counting while the machine sleeps.
#[cfg(target_os = "linux")]
pub(crate) const BOOT_CLOCK: ClockId = ClockId::Boottime;
/// The clock that starts at boot. Unlike Linux's of this name, it counts while the machine sleeps.
#[cfg(not(target_os = "linux"))]
pub(crate) const BOOT_CLOCK: ClockId = ClockId::Monotonic;

/// Asks for huge pages behind a mapping. On macOS it keeps its ordinary ones.
pub(crate) fn advise_huge_pages(_memory: &MmapMut) {
    #[cfg(target_os = "linux")]
    let _ = _memory.advise(memmap2::Advice::HugePage);
}

/// Says that a file's first `length` bytes need not stay cached. macOS decides that by itself.
pub(crate) fn advise_not_needed(_file: &File, _length: std::num::NonZero<u64>) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, 0, Some(_length), rustix::fs::Advice::DontNeed);
}

/// Makes a TCP socket that is not yet connected start with a receive buffer of about `_bytes`. The
/// kernel still grows the buffer once the socket is being read.
///
/// macOS, and Linux before 5.14, can only fix the size for good. That would slow a large download,
/// so nothing is done there.
pub fn start_with_receive_buffer(_socket: BorrowedFd, _bytes: u16) {
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;

        let set = |option, value: libc::c_int| {
            let length = size_of_val(&value) as libc::socklen_t;
            let value = (&raw const value).cast();
            // SAFETY: the socket is open, and `value` points to `length` bytes.
            unsafe {
                libc::setsockopt(_socket.as_raw_fd(), libc::SOL_SOCKET, option, value, length) == 0
            }
        };
        // Setting the size also locks it, so first see that the lock can be undone.
        if set(libc::SO_BUF_LOCK, 0) {
            // The kernel doubles this, to allow for its bookkeeping.
            set(libc::SO_RCVBUF, (_bytes / 2).into());
            set(libc::SO_BUF_LOCK, 0);
        }
    }
}

/// Has the kernel kill the command's process when the thread that spawns it exits.
///
/// macOS cannot, so the process must also quit by itself, for example when its input closes.
pub fn kill_with_parent(_command: &mut Command) {
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::process::CommandExt;

        use rustix::process::{Signal, set_parent_process_death_signal};

        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe {
            _command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?));
        }
    }
}

/// Lets the process's other threads go before this one, and before those that it starts from now on.
/// On macOS that would lower the whole process, so nothing is done there.
pub fn lower_thread_priority() {
    if IS_LINUX {
        let _ = rustix::process::nice(10);
    }
}

/// Returns the executable of a macOS application, such as `Google Chrome`, if it is installed.
/// Those are not on `PATH`. On Linux there are none.
pub fn find_application(name: &str) -> Option<PathBuf> {
    if !IS_MACOS {
        return None;
    }
    let roots = [Some(PathBuf::from("/")), std::env::home_dir()];
    roots
        .into_iter()
        .flatten()
        .map(|root| root.join(format!("Applications/{name}.app/Contents/MacOS/{name}")))
        .find(|program| program.is_file())
}

/// Calls `act` with a path to the socket `name` in `folder` that is short enough to bind or connect
/// to, however long the folder's own is. The path is valid only during the call.
pub fn with_socket_path<T>(
    folder: &Path,
    name: &str,
    act: impl FnOnce(PathBuf) -> io::Result<T>,
) -> io::Result<T> {
    let path = folder.join(name);
    if path.as_os_str().len() <= MAX_SOCKET_PATH_BYTES {
        act(path)
    } else if IS_LINUX {
        through_descriptor(folder, |alias| act(alias.join(name)))
    } else {
        through_symlink(folder, |alias| act(alias.join(name)))
    }
}

/// Gives a folder a short name in `/proc`, which works even where nothing can be written.
fn through_descriptor<T>(folder: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    use std::os::fd::AsRawFd;

    let open = File::open(folder)?;
    act(format!("/proc/self/fd/{}", open.as_raw_fd()).as_ref())
}

/// Gives a folder a short name in `/tmp`, since `TMPDIR` may itself be long.
fn through_symlink<T>(folder: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let target = std::path::absolute(folder)?;
    // The link has a random name and is removed when it is dropped. Only its owner can replace an
    // entry of `/tmp`.
    let link = tempfile::Builder::new()
        .prefix("crawlhost-")
        .make_in("/tmp", |link| std::os::unix::fs::symlink(&target, link))?;
    act(link.path())
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixListener, UnixStream};

    use super::*;

    #[test]
    fn a_socket_in_a_deep_folder_is_reached_without_proc() -> io::Result<()> {
        let root = tempfile::tempdir()?;
        let folder = root.path().join("long".repeat(40));
        std::fs::create_dir(&folder)?;
        assert!(UnixListener::bind(folder.join("socket")).is_err());

        let (_listener, alias) = through_symlink(&folder, |alias| {
            Ok((UnixListener::bind(alias.join("socket"))?, alias.to_owned()))
        })?;
        assert!(folder.join("socket").exists());
        assert!(!alias.is_symlink());

        through_symlink(&folder, |alias| UnixStream::connect(alias.join("socket")))?;
        with_socket_path(&folder, "socket", UnixStream::connect)?;
        Ok(())
    }
}
