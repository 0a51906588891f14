"""ColumnDensityRegressor's Gaussian process: prior mean, templates, inputs, kernel, likelihood and posterior."""
