//! Files to segments and back, losslessly.
