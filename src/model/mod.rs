//! Models: their files, their tokenisers and the network that runs them.

pub mod architecture;
pub mod catalogue;
mod direction;
pub mod editor;
mod error;
pub mod estimator;
mod families;
mod generation;
pub mod language;
mod load;
pub mod network;
mod settings;
pub mod store;
mod tokenizer;
mod trainable;
mod weights;

pub use direction::Direction;
pub use error::ModelError;
pub use families::HeadKind;
pub use generation::{EarlyStopping, GenerationConfig};
pub use load::{LoadOptions, Model};
pub use tokenizer::{EncoderInput, Side, Tokenizer};
pub(crate) use trainable::{NamedTensor, Trainable};
pub(crate) use weights::{MatrixRecipe, Role, Spread, VectorRecipe};
