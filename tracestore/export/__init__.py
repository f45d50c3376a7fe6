"""Writers for the export formats."""
