"""The record of what was trained, registered and promoted: MLflow, the ledger and the gate."""
