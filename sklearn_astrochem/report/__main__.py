"""Measure the model on the atlas's hidden sources, and write the result into the package for reports to quote."""

from sklearn_astrochem.report.track_record import PATH, measure_track_record

if __name__ == "__main__":
    measure_track_record().to_csv(PATH, lineterminator="\n")
