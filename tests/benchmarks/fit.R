# Usage: Rscript fit.R MODEL DATA ROUNDS
# Prints the objective and the median seconds of nlmixr2's FOCEI, with standard errors and without tables.
# The first fit compiles the model, and is not timed.
suppressMessages(library(nlmixr2est))
arguments <- commandArgs(trailingOnly = TRUE)
model <- rxode2::rxode2(eval(parse(arguments[1])))
data <- read.csv(arguments[2])
control <- foceiControl(print = 0, calcTables = FALSE)
run <- function() suppressWarnings(suppressMessages(nlmixr2(model, data, "focei", control)))
first <- run()
seconds <- replicate(as.integer(arguments[3]), system.time(run())[["elapsed"]])
cat("\n", first$objf, median(seconds), "\n")
