"""Problems from real workloads: command logs, YAML problem lists, CSVs of shapes and Tensile configs."""
