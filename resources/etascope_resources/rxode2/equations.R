# ---- The equations, which rxode2 compiles and solves ----
#
# rxode2 is given no events. The model is rewritten so that all that an event would tell it is a parameter:
# the clock, the starting amounts, infusion rates and the facts about earlier doses.

own <- function(...) paste("etascope", ..., sep = ".", recycle0 = TRUE)

covariates_of <- function(ui) grep("^etascope[.]", ui$allCovs, value = TRUE, invert = TRUE)

is_call_to <- function(code, functions) is.call(code) && deparse(code[[1]])[1] %in% functions

# The compartment in `d/dt(name)`, or NULL for any other code.
derivative_of <- function(code) {
  if (is_call_to(code, "/") && identical(code[[2]], quote(d)) && is_call_to(code[[3]], "dt")) {
    as.character(code[[3]][[2]])
  }
}

# The sum of the gamma-shaped pulses that `slots` doses send through a transit chain.
transit_code <- function(number, slots) {
  pulses <- lapply(seq_len(slots), function(slot) {
    field <- function(name) as.name(own("pulse", name, number, slot))
    age <- bquote(fmax2((etascope.time + t - .(field("entry"))) * .(field("rate")), 1e-100))
    density <- bquote(exp(.(field("n")) * log(.(age)) - .(age) - lgammafn(.(field("n")) + 1)))
    bquote(.(field("amount")) * .(field("rate")) * .(density))
  })
  call("(", Reduce(function(sum, pulse) call("+", sum, pulse), pulses, 0))
}

# The solver's noise below zero must not become NaN under a root.
without_noise <- function(code) bquote(ifelse(.(code) < 0 && .(code) > -1e-8, 0, .(code)))

history_code <- function(name, compartment) {
  fact <- function(kind) as.name(own(kind, compartment))
  switch(name,
    tlast = fact("last"), tfirst = fact("first"), dose0 = fact("amount"), dosenum = fact("count"),
    tad = bquote((etascope.time + t - .(fact("last")))),
    tafd = bquote((etascope.time + t - .(fact("first"))))
  )
}

# `slots` is how many doses can be in a transit chain at once.
compile_equations <- function(ui, slots = 0) {
  states <- rxode2::rxModelVars(ui)$state[seq_along(ui$meta$etascope$compartments)]
  input_names <- c(ui$iniDf$name, covariates_of(ui))
  inputs <- list()
  transits <- list()
  input <- function(name, text = NULL) {
    entry <- list(name = name, text = text)
    known <- Position(function(other) identical(other, entry), inputs, nomatch = length(inputs) + 1)
    inputs[[own("input", known)]] <<- entry
    as.name(own("input", known))
  }
  # `dosed` is the number of the compartment in whose equation the code stands, or 0.
  rewrite <- function(code, dosed = 0) {
    if (is.name(code)) {
      name <- as.character(code)
      if (name %in% input_names) return(input(name))
      if (name %in% c("t", "time")) return(quote((etascope.time + t)))
      return(switch(name, amt = quote(etascope.amount.0), CMT = quote(etascope.cmt), code))
    }
    if (!is.call(code) || !is.null(derivative_of(code))) return(code)
    if (is_call_to(code, c("==", "!=")) && is.character(code[[3]])) {
      return(call(deparse(code[[1]]), input(as.character(code[[2]]), code[[3]]), 1))
    }
    if (is_call_to(code, c("tlast", "tfirst", "tad", "tafd", "dose0", "dosenum"))) {
      return(history_code(deparse(code[[1]]), if (length(code) > 1) match(deparse(code[[2]]), states) else 0))
    }
    code[-1] <- lapply(code[-1], rewrite, dosed)
    if (is_call_to(code, "transit")) {
      transits[[length(transits) + 1]] <<- list(dosed = dosed, arguments = as.list(code[-1]))
      return(transit_code(length(transits), slots))
    }
    is_root <- is_call_to(code, "sqrt") || is_call_to(code, "^") && !identical(code[[3]], 2)
    if (is_root) code[[2]] <- without_noise(code[[2]])
    code
  }
  statement <- function(code) {
    if (is_call_to(code, c("params", "param", "cmt", "dvid"))) return(NULL)
    if (!is_call_to(code, c("<-", "="))) return(rewrite(code))
    left <- code[[2]]
    if (is.name(left)) return(computed(left, rewrite(code[[3]])))
    if (!is.null(derivative_of(left))) {
      number <- match(derivative_of(left), states)
      gate <- as.name(own("gate", number))
      flow <- as.name(own("flow", number))
      return(call("<-", left, bquote(.(gate) * ((.(rewrite(code[[3]], number))) + .(flow)))))
    }
    is_initial <- is.numeric(left[[2]])
    property <- if (is_initial) "initial" else deparse(left[[1]])
    property <- switch(property, F = "f", lag = "alag", property)
    state <- deparse(left[[if (is_initial) 1 else 2]])
    computed(own(property, match(state, states)), rewrite(code[[3]]))
  }
  # rxode2 would take `name <- 1` for a parameter, and leave it out of the result.
  computed <- function(name, code) call("<-", as.name(name), bquote((.(code)) + 0 * t))
  written <- if (is.null(ui$predDf)) ui$lstExpr else as.list(rxode2::getBaseSimModel(ui)[[2]][-1])
  lines <- Filter(Negate(is.null), lapply(written, statement))
  for (number in seq_along(transits)) {
    fields <- own(c("n", "mtt", "bio"), number)
    lines <- c(lines, unname(Map(computed, fields, transits[[number]]$arguments)))
  }
  predictions <- ui$meta$etascope$predictions
  lines <- c(lines, unname(Map(computed, own("prediction", seq_along(predictions)), lapply(predictions, as.name))))
  text <- c(
    sprintf("cmt(%s)", states),
    vapply(lines, function(line) paste(deparse(line, 500, control = "digits17"), collapse = "\n"), ""),
    sprintf("%s(0) <- %s", states, own("start", seq_along(states)))
  )
  model <- rxode2::rxode2(paste(text, collapse = "\n"))
  variables <- rxode2::rxModelVars(model)
  needed <- setdiff(variables$params, names(variables$ini)[!is.na(variables$ini)])
  list(model = model, states = states, inputs = inputs, transits = transits, needed = needed)
}

IDS_AT_ONCE <- 2000 # rxode2 5.0.1 can crash on tens of thousands.

# Solves from time 0 with a row of `values` for each id. A parameter that they lack is 0, or 1 for a gate.
run_equations <- function(equations, values, id, time, options) {
  absent <- setdiff(equations$needed, colnames(values))
  usual <- matrix(as.numeric(startsWith(absent, own("gate"))), nrow(values), length(absent), byrow = TRUE)
  values <- cbind(values, `colnames<-`(usual, absent))[, equations$needed, drop = FALSE]
  solve_part <- function(events) {
    ids <- unique(events$id)
    params <- data.frame(id = seq_along(ids), values[ids, , drop = FALSE], check.names = FALSE)
    events$id <- match(events$id, ids)
    arguments <- list(equations$model, params, events, returnType = "data.frame", useStdPow = TRUE)
    solved <- do.call(rxode2::rxSolve, c(arguments, options))
    solved[setdiff(names(solved), c("id", "time"))]
  }
  parts <- split(data.frame(id, time), ceiling(id / IDS_AT_ONCE))
  do.call(rbind, unname(lapply(parts, solve_part)))
}

# Every variable of the model, for each row of `values`. As in Etascope, log(0) is -Inf and 1 / 0 is Inf.
evaluate <- function(equations, values) {
  exact <- list(safeZero = FALSE, safeLog = FALSE, safePow = FALSE)
  run_equations(equations, values, seq_len(nrow(values)), 0, exact)
}

# For each row of `variables`, a property of its own compartment; `usual` where the model gives none.
property_of <- function(variables, property, cmt, usual) {
  values <- rep(usual, length(cmt))
  for (number in unique(cmt)) {
    given <- variables[[own(property, number)]]
    if (!is.null(given)) values[cmt == number] <- given[cmt == number]
  }
  values
}

initial_amounts <- function(equations, values) {
  variables <- evaluate(equations, values)
  amounts <- matrix(0, nrow(values), length(equations$states))
  for (cmt in seq_along(equations$states)) {
    amounts[, cmt] <- property_of(variables, "initial", rep(cmt, nrow(values)), 0)
  }
  amounts
}
