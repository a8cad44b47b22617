//! All that asks a model to think.
