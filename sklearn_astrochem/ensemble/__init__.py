"""The paper's bootstrap ensemble, with calibrated error bars."""
