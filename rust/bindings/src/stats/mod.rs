//! What samples prove about their sources.

pub mod changes;
pub mod discrepancy;
pub mod incidence;
