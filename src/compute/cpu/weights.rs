//! The weights that a CPU executor holds.

use super::lookup::LookupTable;
use super::matmul::ProductMatrix;
use super::sparse::SparseProduct;
use crate::compute::plan::{MatrixId, VectorId};
use crate::compute::{ComputeError, MatrixSource, MatrixUse, Precision};

/// Products and lookups want different layouts, so a tied embedding is held in both.
struct Matrix {
    product: Option<ProductMatrix>,
    lookup: Option<LookupTable>,
    sparse: Option<SparseProduct>,
}

pub struct Weights {
    pub precision: Precision,
    pub bytes: usize,
    matrices: Vec<Matrix>,
    pub vectors: Vec<Vec<f32>>,
}

impl Weights {
    pub fn new(precision: Precision) -> Self {
        Weights { precision, bytes: 0, matrices: Vec::new(), vectors: Vec::new() }
    }

    pub fn add_matrix(
        &mut self,
        source: &dyn MatrixSource,
        usage: MatrixUse,
    ) -> Result<MatrixId, ComputeError> {
        let sparse = (usage == MatrixUse::SparseProduct && self.precision == Precision::Int8)
            .then(|| SparseProduct::load(source))
            .transpose()?;
        let product = (usage != MatrixUse::Lookup && sparse.is_none())
            .then(|| ProductMatrix::load(source, self.precision))
            .transpose()?;
        let lookup = matches!(usage, MatrixUse::Lookup | MatrixUse::Both)
            .then(|| LookupTable::load(source, self.precision))
            .transpose()?;
        self.bytes += product.as_ref().map_or(0, ProductMatrix::bytes);
        self.bytes += lookup.as_ref().map_or(0, LookupTable::bytes);
        self.matrices.push(Matrix { product, lookup, sparse });
        Ok(MatrixId(self.matrices.len() - 1))
    }

    pub fn add_vector(&mut self, values: &[f32]) -> VectorId {
        self.bytes += size_of_val(values);
        self.vectors.push(values.to_vec());
        VectorId(self.vectors.len() - 1)
    }

    pub fn product(&self, id: MatrixId) -> Result<&ProductMatrix, ComputeError> {
        self.matrices[id.0].product.as_ref().ok_or_else(|| not_stored_for("products"))
    }

    pub fn lookup(&self, id: MatrixId) -> Result<&LookupTable, ComputeError> {
        self.matrices[id.0].lookup.as_ref().ok_or_else(|| not_stored_for("lookups"))
    }

    pub fn sparse(&self, id: MatrixId) -> Option<&SparseProduct> {
        self.matrices[id.0].sparse.as_ref()
    }

    pub fn vector(&self, id: VectorId) -> &[f32] {
        &self.vectors[id.0]
    }
}

fn not_stored_for(usage: &str) -> ComputeError {
    ComputeError::Unsupported(format!("a matrix was not stored for {usage}"))
}
