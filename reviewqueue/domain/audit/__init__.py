"""What auditors rely on: verification, checkpoints, exports, records of reads, and erasure."""
