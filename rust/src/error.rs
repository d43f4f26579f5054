//! The crate's one error type.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument that cannot work; the message is for the user.
    #[error("{0}")]
    Invalid(String),
    #[error("the class models need more memory than is free; use fewer or shorter texts")]
    Memory,
    #[error("the compressor failed: {0}")]
    Codec(#[from] std::io::Error),
    /// Raised by the caller's own code: a watcher or a custom codec.
    #[error(transparent)]
    Caller(Box<dyn std::error::Error + Send + Sync>),
    /// A panic, with its message.
    #[error("fastncd hit an internal error; please report it: {0}")]
    Panic(String),
    /// Another thread of the same run failed, and holds the cause.
    #[error("stopped")]
    Stopped,
}

pub type Result<T> = std::result::Result<T, Error>;
