"""The Gaussian process inside ColumnDensityRegressor: its prior, inputs, kernel and inference."""
