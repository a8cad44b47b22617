//! Where this program is, for whoever is to start it later.

use std::path::PathBuf;

use nightdesk_rules::Invalid;

/// A link on `PATH` is preferred to its target, which a package manager moves at each upgrade.
pub fn lasting_path() -> Result<PathBuf, Invalid> {
    let real = std::env::current_exe().and_then(|path| path.canonicalize()).map_err(|error| {
        Invalid::new(format!("cannot find this program's file ({error})"), "install it again")
    })?;
    let mut on_path = search_path().into_iter().map(|folder| folder.join("nightdesk"));
    Ok(on_path.find(|link| link.canonicalize().is_ok_and(|target| target == real)).unwrap_or(real))
}

/// This very program, for the sandbox's worker. On Linux that holds even after an upgrade has
/// replaced its file.
pub fn running_path() -> PathBuf {
    if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe().unwrap_or_default()
    }
}

/// The folders of `PATH`, less the relative ones, which mean something else in another folder.
pub fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}
