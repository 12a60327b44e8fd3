# ---- The event table ----

# Stops at the first row where `wrong` holds. `line` is the row's place in the user's table.
refuse <- function(wrong, line, ...) {
  if (any(wrong)) stop("Event row ", min(line[wrong]), ": ", ..., call. = FALSE)
}

# Times count to 13 digits, so that three times 0.1 lands on 0.3.
as_written <- function(time) signif(time, 13)

# For each place, the latest place of the same group where `is_set` holds; or NA.
latest <- function(is_set, group) {
  place <- cummax(ifelse(is_set, seq_along(is_set), 0L))
  ifelse(place >= match(group, group), place, NA)
}

# For each place, the next place of the same group where `is_set` holds, itself included; or NA.
soonest <- function(is_set, group) length(is_set) + 1L - rev(latest(rev(is_set), rev(group)))

# The place of each of `wanted` among `known`. Letter case counts only where it decides.
find_name <- function(wanted, known) {
  exact <- match(wanted, known)
  ifelse(is.na(exact), match(tolower(wanted), tolower(known)), exact)
}

# A column with NA for its empty cells, or NULL if the table lacks it.
column_of <- function(table, heading) {
  place <- find_name(heading, names(table))
  if (is.na(place)) return(NULL)
  cells <- table[[place]]
  if (is.numeric(cells) || is.logical(cells)) return(as.numeric(cells))
  # Etascope's CSV files put an apostrophe before text that a spreadsheet would run as a formula.
  cells <- sub("^'(?=[=+@-])", "", trimws(as.character(cells)), perl = TRUE)
  cells <- replace(cells, cells %in% c("", ".", "(default)", "(obs)"), NA)
  numbers <- suppressWarnings(as.numeric(cells))
  if (identical(is.na(numbers), is.na(cells)) && toupper(heading) != "ID") numbers else cells
}

as_numbers <- function(cells, name, line) {
  numbers <- suppressWarnings(as.numeric(cells))
  refuse(is.na(numbers) & !is.na(cells), line, name, " is not a number.")
  numbers
}

# NONMEM's items for each row, in the order in which the rows act.
read_rows <- function(table, settings, is_et) {
  line <- seq_len(nrow(table))
  item <- function(heading, empty = 0) {
    cells <- column_of(table, heading)
    numbers <- if (is.null(cells)) rep(NA_real_, nrow(table)) else as_numbers(cells, heading, line)
    ifelse(is.na(numbers), empty, numbers)
  }
  rows <- data.frame(
    line, time = item("TIME", NA), amt = item("AMT"), rate = item("RATE"), dur = item("DUR", item("TINF")),
    ii = item("II"), addl = item("ADDL"), ss = item("SS")
  )
  rows$ss[rows$ss == 3] <- 1
  rows$evid <- item("EVID", as.numeric(rowSums(rows[-(1:2)] != 0) > 0))
  rows$is_dose <- rows$evid %in% c(1, 4)
  rows[!rows$is_dose, c("rate", "dur", "ii", "addl", "ss")] <- 0
  rows$id <- if (is.null(column_of(table, "ID"))) 1 else column_of(table, "ID")
  rows <- cbind(rows, read_compartments(table, rows, settings))
  rows$output <- read_outputs(table, rows, settings)
  check_rows(rows, settings)
  rows$subject <- match(rows$id, unique(rows$id))
  refuse(diff(c(0, rows$subject)) < 0, line, "this ID comes back after another. Sort the rows by ID.")
  is_reset <- rows$evid >= 3
  opens <- !duplicated(rows$subject) | is_reset
  goes_back <- diff(c(-Inf, rows$time)) < 0 & !opens
  refuse(goes_back & rows$subject %in% rows$subject[is_reset], line, "TIME goes back without a reset.")
  # The rows of et() have no order of the user's, and rxode2 puts their doses first.
  samples_last <- if (is_et) rows$evid == 0 else line
  rows[order(cumsum(opens), as_written(rows$time), samples_last), ]
}

check_rows <- function(rows, settings) {
  line <- rows$line
  refuse(is.na(rows$time) | is.na(rows$id), line, "TIME or ID is missing.")
  refuse(!rows$evid %in% 0:4, line, "EVID must be 0, 1, 2, 3 or 4.")
  refuse(!rows$ss %in% 0:2, line, "SS must be 0, 1, 2 or 3.")
  refuse(!rows$is_dose & rows$amt != 0, line, "the row has an AMT, but its EVID is not a dose's.")
  refuse(pmin(rows$amt, rows$dur, rows$ii, rows$addl) < 0, line, "AMT, DUR, II and ADDL cannot be negative.")
  refuse(rows$rate < 0 & !rows$rate %in% c(-1, -2), line, "a negative RATE must be -1 or -2.")
  refuse(rows$dur > 0 & !rows$rate %in% c(0, -2), line, "give RATE or DUR, not both.")
  refuse(rows$ii == 0 & (rows$addl > 0 | rows$ss > 0 & rows$amt > 0), line, "ADDL and SS need an interval, II.")
  refuse(rows$ss > 0 & rows$cmt %in% settings$accumulators, line, "this compartment has no steady state.")
  refuse(rows$ss > 0 & !settings$has_steady_state, line, "the model changes with time, so it has no steady state.")
}

# The compartment on which each row acts, and whether the row switches it off (0) or on (1).
read_compartments <- function(table, rows, settings) {
  label <- column_of(table, "CMT")
  label <- if (is.null(label)) rep("0", nrow(rows)) else ifelse(is.na(label), "0", as.character(label))
  is_negative <- startsWith(label, "-")
  label <- sub("^-", "", label)
  known <- as.character(settings$compartments)
  number <- suppressWarnings(as.numeric(label))
  cmt <- ifelse(is.na(number), find_name(label, known), ifelse(number == 0, settings$default_compartment, number))
  exists <- cmt %in% seq_along(known)
  refuse(is_negative & rows$evid != 2, rows$line, "a negative CMT, which switches off, needs EVID 2.")
  refuse((rows$is_dose | is_negative) & !exists, rows$line, "the model has no such compartment.")
  switches <- rows$evid == 2 & exists & !number %in% 0
  data.frame(cmt = ifelse(rows$is_dose | switches, cmt, NA), gate = ifelse(switches, 1 - is_negative, NA))
}

# The output of each observation: DVID chooses where it is given, and otherwise CMT.
read_outputs <- function(table, rows, settings) {
  output <- ifelse(rows$evid == 0, NA, 1)
  choices <- list(DVID = settings$output_by_dvid, CMT = settings$output_by_cmt)
  for (item in names(choices)) {
    label <- column_of(table, item)
    if (is.null(label)) next
    chooses <- is.na(output) & !is.na(label) & label != 0
    chosen <- unlist(choices[[item]])[find_name(as.character(label), names(choices[[item]]))]
    refuse(chooses & is.na(chosen), rows$line, item, " does not choose one of the model's outputs.")
    output[chooses] <- chosen[chooses]
  }
  ifelse(is.na(output), 1, output)
}

# A lane is one subject from one reset to the next. Each row learns its lane, and the row that follows it there.
in_lanes <- function(rows) {
  rows$row <- seq_len(nrow(rows))
  rows$clock <- as_written(rows$time)
  rows$lane <- cumsum(!duplicated(rows$subject) | rows$evid >= 3)
  is_last <- !duplicated(rows$lane, fromLast = TRUE)
  rows$following <- rows$row + !is_last
  rows$lane_end <- rows$clock[is_last][rows$lane]
  replacing <- soonest(rows$ss == 1, rows$lane)[rows$following]
  rows$cancelled <- ifelse(is_last | is.na(replacing), Inf, rows$clock[replacing])
  rows
}
