# ---- Parameters, covariates and random effects on each row ----

# A copy of the rows for each simulated subject. `given` holds params and iCov, a row for each subject or one for all.
for_each_subject <- function(rows, given, copies) {
  subjects <- max(rows$subject)
  if (subjects == 1) copies <- max(copies, vapply(given, nrow, 0))
  rows <- rows[rep(seq_len(nrow(rows)), copies), ]
  rows$copy <- rep(seq_len(copies), each = nrow(rows) / copies)
  rows$listed_subject <- if (subjects == 1) rows$copy else rows$subject
  rows$subject <- rows$subject + subjects * (rows$copy - 1)
  rows
}

given_column <- function(given, heading, rows) {
  for (table in given) {
    if (!heading %in% names(table)) next
    ids <- column_of(table, "ID")
    is_design <- length(unique(rows$id)) == 1
    place <- if (nrow(table) == 1) 1 else if (is.null(ids) || is_design) rows$listed_subject else match(rows$id, ids)
    cells <- column_of(table, heading)[rep_len(place, nrow(rows))]
    refuse(is.na(cells), rows$line, "params or iCov has no ", heading, " for this subject.")
    return(cells)
  }
}

# An empty cell takes the subject's value before it, or after it if the column is carried backward.
filled <- function(cells, name, rows, backward) {
  before <- latest(!is.na(cells), rows$subject)
  after <- soonest(!is.na(cells), rows$subject)
  refuse(is.na(before) & is.na(after), rows$line, "this subject has no value for ", name, " on any row.")
  cells[ifelse(!is.na(after) & (backward | is.na(before)), after, before)]
}

# Text is compared in any letter case, and F is female.
has_text <- function(cells, text, name, rows) {
  plain <- function(words) {
    words <- tolower(trimws(words))
    sex <- c(f = "female", woman = "female", m = "male", man = "male")[words]
    ifelse(is.na(sex), words, sex)
  }
  is_coded <- is.numeric(cells) && is.na(suppressWarnings(as.numeric(text)))
  refuse(is_coded, rows$line, name, " is compared with text, but holds numbers. Use the tidy CSV.")
  as.numeric(plain(cells) == plain(text))
}

# One draw of the effects for each value of `key`, on every row.
draw_effects <- function(omega, key) {
  key <- match(key, unique(key))
  parts <- eigen(unclass(omega), symmetric = TRUE)
  normal <- matrix(stats::rnorm(max(key) * nrow(omega)), ncol = nrow(omega))
  draws <- normal %*% (t(parts$vectors) * sqrt(pmax(parts$values, 0)))
  stats::setNames(as.data.frame(draws[key, , drop = FALSE]), rownames(omega))
}

# Every input's value on every row, and the names of those that are carried backward.
read_inputs <- function(ui, table, rows, given, omega, settings) {
  ini <- ui$iniDf
  effects <- ini[!is.na(ini$neta1) & ini$neta1 == ini$neta2, ]
  levels <- setdiff(effects$condition, "id")
  covariates <- union(covariates_of(ui), levels)
  values <- list()
  backward <- character()
  for (name in c(covariates, names(ui$theta), effects$name)) {
    is_own_heading <- name %in% names(table) || is.null(settings$headings[[name]])
    heading <- if (is_own_heading) name else settings$headings[[name]]
    cells <- given_column(given, name, rows)
    if (is.null(cells)) cells <- given_column(given, heading, rows)
    # For a parameter or a random effect, only a column of exactly its name counts.
    is_listed <- heading %in% names(table) || name %in% covariates && !is.null(column_of(table, heading))
    if (is.null(cells) && is_listed) {
      is_backward <- settings$carry == "nocb" && !name %in% settings$occasions
      if (is_backward) backward <- c(backward, name)
      is_item <- toupper(heading) %in% c("EVID", "AMT", "RATE", "DUR", "II", "ADDL", "SS")
      cells <- if (is_item) rows[[tolower(heading)]] else column_of(table, heading)[rows$line]
      cells <- filled(cells, heading, rows, is_backward)
    }
    if (is.null(cells)) cells <- c(as.list(ui$theta), settings$defaults)[[name]]
    if (!is.null(cells)) values[[name]] <- rep_len(cells, nrow(rows))
  }
  for (name in setdiff(covariates_of(ui), names(values))) {
    stop("The model uses ", name, ", but neither the events nor params give it.", call. = FALSE)
  }
  if (is.matrix(omega)) omega <- list(id = omega)
  for (level in intersect(if (is.list(omega)) names(omega), c("id", levels))) {
    wanted <- setdiff(rownames(omega[[level]]), names(values))
    if (!length(wanted) || all(omega[[level]] == 0)) next
    if (level != "id" && is.null(values[[level]])) {
      stop(wanted[1], " varies by ", level, ", but the events have no such column.", call. = FALSE)
    }
    owner <- if (level %in% c("id", settings$occasions)) rows$subject else 0
    values[wanted] <- draw_effects(omega[[level]], paste(owner, values[[level]]))[wanted]
    if (level %in% backward) backward <- c(backward, wanted)
  }
  for (name in setdiff(effects$name, names(values))) values[[name]] <- numeric(nrow(rows))
  list(values = values, backward = backward)
}

# The inputs as the compiled equations take them: a matrix with a row for each event row.
input_matrix <- function(equations, inputs, rows) {
  columns <- lapply(equations$inputs, function(input) {
    cells <- inputs$values[[input$name]]
    if (is.null(input$text)) return(as_numbers(cells, input$name, rows$line))
    has_text(cells, input$text, input$name, rows)
  })
  columns$etascope.time <- rows$clock
  on_rows <- do.call(cbind, columns)
  backward <- names(Filter(function(input) input$name %in% inputs$backward, equations$inputs))
  # The values between a row and the one that follows it.
  between <- function(row, following) {
    values <- on_rows[row, , drop = FALSE]
    values[, backward] <- on_rows[following, backward]
    values
  }
  list(on_rows = on_rows, between = between)
}
