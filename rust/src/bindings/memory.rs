//! How much memory this process can still get.

use std::fs::read_to_string;
use std::path::Path;

use pyo3::prelude::*;
use sysinfo::System;

/// The bytes of memory that this process could still get. On Linux that allows for the limits of
/// its control groups, which is how containers, Slurm and systemd set theirs.
#[pyfunction]
pub fn available_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let free = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let in_groups = groups.lines().filter_map(|line| left_in(line, Path::new("/sys/fs/cgroup")));
    // Where the platform does not say, nothing is refused.
    in_groups.chain(free).min().unwrap_or(u64::MAX)
}

/// The least memory left in the control group on this line of `/proc/self/cgroup`, or in any above
/// it. sysinfo reads only the topmost group until version 0.39, which needs Rust 1.95.
fn left_in(line: &str, mount: &Path) -> Option<u64> {
    let (controller, path) = line.split_once(':')?.1.split_once(":/")?;
    // A group's own count of used memory includes the page cache, which can be given up.
    let (limit_file, used_key) = match controller {
        "" => ("memory.max", "anon "),
        "memory" => ("memory.limit_in_bytes", "total_rss "),
        _ => return None,
    };
    let left = |group: &Path| {
        let read = |file| read_to_string(mount.join(controller).join(group).join(file)).ok();
        let limit: u64 = read(limit_file)?.trim().parse().ok()?;
        let stat = read("memory.stat")?;
        let used = stat.lines().find_map(|line| line.strip_prefix(used_key))?.parse().ok()?;
        Some(limit.saturating_sub(used))
    };
    Path::new(path).ancestors().filter_map(left).min()
}
