# Solves the exported model of each folder in the arguments, and writes what rxode2.py compares.
for (folder in commandArgs(trailingOnly = TRUE)) {
  attempt <- function(name, work) {
    tryCatch(
      write.csv(suppressMessages(work), file.path(folder, paste0(name, ".csv")), row.names = FALSE),
      error = function(error) writeLines(conditionMessage(error), file.path(folder, paste0(name, ".error")))
    )
  }
  events <- read.csv(file.path(folder, "events.csv"), check.names = FALSE)
  # The script's last statement assigns the model.
  exported <- suppressMessages(source(file.path(folder, "model.R"))$value)
  attempt("solved", rxSolve(exported, events, addDosing = TRUE))
  # rxode2's own rules give other numbers, but it must be able to compile the text.
  attempt("compiled", rxState(rxode2(exported)$simulationModel))
}
