"""From a study to its feature table, whatever its layout and modality."""
