//! The path of this executable, for services, agents and workers that start it later.

use std::path::PathBuf;

use nightdesk_rules::InvalidValue;

/// A path to this executable that survives upgrades. Prefers a symlink on `PATH` to its target,
/// which a package manager moves at each upgrade.
pub fn stable_path() -> Result<PathBuf, InvalidValue> {
    let real = std::env::current_exe().and_then(|path| path.canonicalize()).map_err(|error| {
        InvalidValue::new(
            format!("cannot find this program's file ({error})"),
            "reinstall Nightdesk",
        )
    })?;
    let mut on_path = search_path().into_iter().map(|folder| folder.join("nightdesk"));
    Ok(on_path.find(|link| link.canonicalize().is_ok_and(|target| target == real)).unwrap_or(real))
}

/// The path of the running executable, for the sandbox's worker. On Linux it stays valid even after
/// an upgrade has replaced the file.
pub fn running_path() -> PathBuf {
    if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe().unwrap_or_default()
    }
}

/// The absolute folders in `PATH`. Relative entries depend on the working directory.
pub fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}
