//! Failures of a device or of a run.

/// The cause of a failure in code that the executor calls.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a device could not be opened or a plan could not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ComputeError {
    /// The requested device does not exist or cannot be opened.
    #[error("{0}")]
    NoDevice(String),
    /// An allocation failed. A smaller batch may fit.
    #[error("the device ran out of memory for {0}; try --precision int8 or --device cpu")]
    OutOfMemory(String),
    /// The driver reset the device, or a submission returned without having run.
    #[error("the GPU stopped responding: {0}")]
    DeviceLost(String),
    /// The plan or its feed asks for something that the device cannot do.
    #[error("cannot run this model here: {0}")]
    Unsupported(String),
    /// Weights could not be read.
    #[error(transparent)]
    Weights(BoxError),
}
