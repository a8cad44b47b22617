//! Linear's issues.
