"""What a cell of a sample's table can be."""

from sklearn_astrochem.table.limits import DETECTION, LOWER, UPPER

MEASURED, UPPER_LIMIT, LOWER_LIMIT, PREDICTED = "measured", "upper limit", "lower limit", "predicted"
STATUS_OF_SIDE = {DETECTION: MEASURED, UPPER: UPPER_LIMIT, LOWER: LOWER_LIMIT}
SIDE_OF_STATUS = {status: side for side, status in STATUS_OF_SIDE.items()}
