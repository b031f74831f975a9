"""The simulator: `readers` give a `Cluster` and a `Workload`, `loop` gives a `Result`, and `reports` show it."""
