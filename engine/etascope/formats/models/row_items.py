"""The covariates through which a translated model reads a data row's own ID and AMT."""

ROW_ID = "ID_"
ROW_AMOUNT = "AMT_"
