# ---- rxSolve() by Etascope's rules ----

# The model, with the settings as a line of its own, which rxode2() and piping keep.
with_rules <- function(model, settings) {
  lines <- list(call("<-", quote(etascope), settings))
  if (settings$carry == "nocb") lines <- c(lines, quote(covsInterpolation <- "nocb"))
  body(model) <- as.call(c(quote(`{`), lines, as.list(body(model))[-1]))
  model
}

solve_method <- function(class) {
  function(object, ..., etascope = TRUE) {
    has_rules <- if (is.function(object)) "etascope" %in% all.names(body(object)) else !is.null(object$meta$etascope)
    if (etascope && has_rules) return(solve_events(object, ...))
    asNamespace("rxode2")[[paste0("rxSolve.", class)]](object, ...)
  }
}

SOLVER_OPTIONS <- c("method", "atol", "rtol", "maxsteps", "hmin", "hmax", "hini", "cores")
# These tune how rxode2 finds a steady state or shapes its result, and have nothing to act on here.
IDLE_OPTIONS <- c("ssAtol", "ssRtol", "minSS", "maxSS", "addCov", "returnType", "warnIdSort", "envir")

solver_options <- function(options, settings) {
  for (name in setdiff(names(options), c(SOLVER_OPTIONS, IDLE_OPTIONS))) {
    stop("Etascope's rules do not take `", name, "`. For rxode2's own, give `etascope = FALSE`.", call. = FALSE)
  }
  usual <- list(atol = 1e-11, rtol = 1e-9, maxsteps = 500000L, switches_on_time = settings$switches_on_time)
  utils::modifyList(usual, options[intersect(names(options), SOLVER_OPTIONS)])
}

solve_events <- function(object, params = NULL, events = NULL, ..., omega = NULL, sigma = NULL, nSub = 1,
                         iCov = NULL, keep = NULL, seed = NULL, addDosing = FALSE, covsInterpolation = NULL) {
  # What rxode2 says while it reads the function concerns only a fit.
  ui <- if (is.function(object)) suppressWarnings(suppressMessages(rxode2::rxode2(object))) else object
  ui <- rxode2::rxUiDecompress(ui)
  settings <- ui$meta$etascope
  if (!is.null(covsInterpolation)) settings$carry <- match.arg(covsInterpolation, c("locf", "nocb"))
  options <- solver_options(list(...), settings)
  if (!is.null(sigma) && !identical(sigma, NA)) stop("`sigma` can only be NA, for no residual error.", call. = FALSE)
  # As in rxode2, the events may come first.
  is_table <- function(x) is.data.frame(x) && "time" %in% tolower(names(x))
  if (!is_table(events) && !is_table(params)) stop("The events must be a table with a TIME column.", call. = FALSE)
  given <- Filter(length, list(if (is_table(events)) params else events, iCov))
  given <- lapply(given, function(x) as.data.frame(if (is.null(dim(x))) as.list(x) else x, optional = TRUE))
  if (!is_table(events)) events <- params
  table <- as.data.frame(events)
  if (!is.null(seed)) set.seed(seed)
  rows <- in_lanes(for_each_subject(read_rows(table, settings, inherits(events, "rxEt")), given, nSub))
  named <- read_inputs(ui, table, rows, given, if (is.null(omega)) ui$omega else omega, settings)
  solved <- solve_rows(ui, rows, named, settings, options)
  shown <- if (isTRUE(addDosing)) rows$row else which(rows$evid %in% c(0, if (!is.null(addDosing)) 2))
  result <- result_table(ui, solved$equations, solved$values[shown, , drop = FALSE], rows[shown, ], is.null(sigma))
  for (name in intersect(names(named$values), covariates_of(ui))) result[[name]] <- named$values[[name]][shown]
  for (name in keep) result[[name]] <- table[[find_name(name, names(table))]][rows$line[shown]]
  result
}

# The equations, and all their parameters just after each row has acted, the amounts among them.
solve_rows <- function(ui, rows, named, settings, options) {
  equations <- compile_equations(ui)
  inputs <- input_matrix(equations, named, rows)
  doses <- series <- NULL
  if (any(rows$is_dose)) {
    listed <- dose_rows(equations, rows, inputs)
    if (any(listed$ss > 0)) series <- steady_series(equations, listed, inputs)
    doses <- listed_doses(equations, listed, rows, inputs)
    if (settings$has_continuous_rates) doses <- in_pieces(equations, doses, rows, inputs)
    if (!is.null(series)) doses <- rbind(earlier_doses(series, youngest = 1), doses)
  }
  first <- rows[!duplicated(rows$lane), ]
  # A subject's clock starts at 0, or at the first row if that is earlier; after a reset, at the reset.
  start <- ifelse(first$evid >= 3, first$clock, pmin(first$clock, 0))
  switches <- rows[!is.na(rows$gate), ]
  stops <- rbind(
    stops_at(first$lane, start, ORDER$start),
    stops_at(rows$lane, rows$clock, rows$row + ORDER$row, row = rows$row),
    stops_at(switches$lane, switches$clock, switches$row + ORDER$dose, cmt = switches$cmt, gate = switches$gate),
    if (!is.null(series)) {
      order <- series$row + ORDER$steady_state
      stops_at(series$lane, series$clock, order, steady = series$ss, cmt = series$cmt, gate = 1)
    }
  )
  whole <- timeline(equations, stops, doses, first$lane_end)
  slots <- max(whole$slots, if (!is.null(series)) period_timeline(equations, series)$slots)
  if (slots) equations <- compile_equations(ui, slots)
  passed <- whole$stops$row[latest(!is.na(whole$stops$row), whole$stops$lane)]
  row <- ifelse(is.na(passed), first$row[whole$stops$lane], passed)
  values <- cbind(inputs$between(row, ifelse(is.na(passed), row, rows$following[row])), whole$held)
  at_start <- inputs$on_rows[first$row, , drop = FALSE]
  at_start[, "etascope.time"] <- start
  settle <- if (!is.null(series)) settler(equations, whole, series, inputs, settings, options)
  amounts <- follow(equations, whole$stops, values, initial_amounts(equations, at_start), options, settle)
  colnames(amounts) <- own("start", seq_along(equations$states))
  after_rows <- cbind(whole$held, amounts)[match(rows$row, whole$stops$row), , drop = FALSE]
  list(equations = equations, values = cbind(inputs$on_rows, after_rows))
}

result_table <- function(ui, equations, values, rows, with_error) {
  if (!nrow(rows)) stop("The events have no observation.", call. = FALSE)
  starts <- own("start", seq_along(equations$states))
  unsolved <- !is.finite(rowSums(values[, starts, drop = FALSE]))
  if (any(unsolved)) {
    count <- length(unique(rows$subject[unsolved]))
    warning("Subjects who have no steady state, or could not be solved: ", count, ". They get NA.", call. = FALSE)
  }
  values[unsolved, starts] <- 0
  errors <- grep("^rxerr[.]", equations$needed, value = TRUE)
  draws <- matrix(with_error * stats::rnorm(nrow(rows) * length(errors)), nrow(rows), dimnames = list(NULL, errors))
  variables <- evaluate(equations, cbind(values, draws, etascope.cmt = ui$predDf$cmt[rows$output]))
  predictions <- as.matrix(variables[own("prediction", seq_along(ui$meta$etascope$predictions))])
  variables$ipredSim <- predictions[cbind(seq_len(nrow(rows)), rows$output)]
  # Errors that are not normal are drawn inside the model, where `draws` does not reach them.
  if (!with_error && "sim" %in% names(variables)) variables$sim <- variables$ipredSim
  variables[unsolved, ] <- NA
  labels <- data.frame(sim.id = rows$copy, id = rows$id, evid = rows$evid, time = rows$time)
  is_useful <- c(max(rows$copy) > 1, length(unique(rows$id)) > 1, any(rows$evid != 0), TRUE)
  cbind(labels[is_useful], variables[!startsWith(names(variables), own(""))])
}
