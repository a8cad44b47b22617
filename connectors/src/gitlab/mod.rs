//! GitLab's issues and merge requests.
