# ---- Everything that happens to each lane, in the one order in which it acts ----

# At one time, what no row lists comes first. Then come the rows by number, and the fraction orders what a row does.
ORDER <- list(
  start = -3, infusion_end = -2, unlisted = -1, steady_state = 0.2, earlier_dose = 0.3, dose = 0.4, row = 0.5
)

# Standard deviations from a transit pulse's mean. With stops there, the solver cannot step over the pulse.
PULSE_MARKS <- c(-4, -1.5, 1.5)

# A stop samples a `row`, starts a `dose`, or sets up a `steady` state. It may add a `bolus` to the compartment `cmt`,
# change its infusion rate by `flow`, or set its `gate` to off (0) or on (1).
stops_at <- function(lane, time, order, ...) {
  fields <- list(
    lane = lane, time = time, order = order,
    row = NA, dose = NA, steady = NA, cmt = NA, bolus = 0, flow = 0, gate = NA
  )
  fields[names(list(...))] <- list(...)
  as.data.frame(lapply(fields, rep_len, length(lane)))
}

dose_stops <- function(equations, doses) {
  # A dose that entered before its row's time acts at that time, with what is left of it.
  start <- ifelse(doses$entry <= doses$cancelled, pmax(doses$entry, doses$clock), Inf)
  end <- as_written(doses$entry + doses$dur)
  flow <- ifelse(end > start, doses$delivered / (end - doses$entry), 0)
  bolus <- ifelse(end == doses$entry & doses$entry >= doses$clock, doses$delivered, 0)
  order <- ifelse(start == doses$clock, doses$rank, ORDER$unlisted)
  infusion_end <- ifelse(flow > 0, pmin(end, doses$cancelled), Inf)
  cmt <- doses$cmt
  stops <- rbind(
    stops_at(doses$lane, start, order, dose = seq_along(start), cmt = cmt, bolus = bolus, flow = flow, gate = 1),
    stops_at(doses$lane, infusion_end, ORDER$infusion_end, cmt = cmt, flow = -flow)
  )
  for (number in seq_along(equations$transits)) {
    for (mark in PULSE_MARKS) {
      time <- doses$entry + doses[[own("mtt", number)]] * (1 + mark / sqrt(doses[[own("n", number)]] + 1))
      stops <- rbind(stops, stops_at(doses$lane, ifelse(time > start, time, Inf), ORDER$unlisted))
    }
  }
  stops
}

# The stops up to each lane's `end`, and for each the infusion rates, gates and dose facts that hold after it.
timeline <- function(equations, stops, doses, end) {
  if (NROW(doses)) stops <- rbind(stops, dose_stops(equations, doses))
  stops <- stops[stops$time <= end[stops$lane], ]
  stops <- stops[order(stops$lane, stops$time, stops$order), ]
  summed <- function(values) stats::ave(as.numeric(values), stops$lane, FUN = cumsum)
  held <- list()
  for (cmt in unique(stops$cmt[stops$flow != 0])) {
    flow <- ifelse(stops$cmt %in% cmt, stops$flow, 0)
    held[[own("flow", cmt)]] <- ifelse(summed(sign(flow)) > 0, summed(flow), 0)
  }
  for (cmt in unique(stops$cmt[stops$gate %in% 0])) {
    gate <- stops$gate[latest(stops$cmt %in% cmt & !is.na(stops$gate), stops$lane)]
    held[[own("gate", cmt)]] <- ifelse(is.na(gate), 1, gate)
  }
  facts <- grep("^etascope[.](last|first|amount|count)[.]", equations$needed, value = TRUE)
  for (fact in strsplit(facts, ".", fixed = TRUE)) {
    held[[own(fact[2], fact[3])]] <- dose_fact(fact[2], as.numeric(fact[3]), stops, doses)
  }
  pulses <- lapply(seq_along(equations$transits), transit_pulses, stops, doses)
  held <- c(held, unlist(lapply(pulses, `[[`, "held"), recursive = FALSE))
  list(stops = stops, held = do.call(cbind, held), slots = max(0, vapply(pulses, `[[`, 0, "slots")))
}

# A fact about the doses so far, to one compartment or, with 0, to any.
dose_fact <- function(kind, cmt, stops, doses) {
  of_dose <- function(field) as.numeric(doses[[field]])[as.integer(stops$dose)]
  counts <- !is.na(stops$dose) & of_dose("amt") > 0 & (cmt == 0 | stops$cmt %in% cmt)
  # SS 1 forgets the last dose.
  last <- latest(counts | stops$steady %in% 1, stops$lane)
  has_last <- counts[last] %in% TRUE
  so_far <- function(values, ...) stats::ave(values, stops$lane, ..., FUN = cummax)
  switch(kind,
    count = stats::ave(as.numeric(counts & of_dose("entry") >= stops$time), stops$lane, FUN = cumsum),
    first = ifelse(so_far(as.numeric(counts)) > 0, stops$time[counts][match(stops$lane, stops$lane[counts])], NaN),
    last = ifelse(has_last, so_far(ifelse(counts, of_dose("entry"), -Inf), cumsum(stops$steady %in% 1)), NaN),
    amount = ifelse(has_last, of_dose("amt")[last], 0)
  )
}

# The doses in one transit chain at each stop: the newest in slot 1, the one before in slot 2, and so on.
transit_pulses <- function(number, stops, doses) {
  is_pulse <- (as.numeric(doses[[own("bio", number)]] * doses$amt)[as.integer(stops$dose)] > 0) %in% TRUE
  held <- list()
  if (!any(is_pulse)) return(list(held = held, slots = 0))
  pulses <- doses[stops$dose[is_pulse], ]
  n <- pulses[[own("n", number)]]
  mtt <- pulses[[own("mtt", number)]]
  expiry <- pmin(pulses$entry + transit_reach(n, mtt), pulses$cancelled)
  last_expiry <- stats::ave(expiry, pulses$lane, FUN = cummax)
  amount <- pulses[[own("bio", number)]] * pulses$amt
  fields <- list(entry = pulses$entry, n = n, rate = (n + 1) / mtt, amount = amount)
  slots <- 0
  repeat {
    pulse <- cumsum(is_pulse) - slots
    in_lane <- pulse > 0 & pulses$lane[pmax(pulse, 1)] == stops$lane
    pulse <- pmax(pulse, 1)
    if (!any(in_lane & last_expiry[pulse] > stops$time)) return(list(held = held, slots = slots))
    slots <- slots + 1
    is_alive <- in_lane & expiry[pulse] > stops$time
    for (name in names(fields)) held[[own("pulse", name, number, slots)]] <- is_alive * fields[[name]][pulse]
  }
}

# The amounts just after each stop. `values` holds the parameters from each stop on, `amounts` each lane's start,
# and `settle(amounts, stops)` applies a steady state. rxode2 solves all lanes from one change to the next.
follow <- function(equations, stops, values, amounts, options, settle = NULL) {
  after <- matrix(NA_real_, nrow(stops), ncol(amounts))
  if (!ncol(amounts)) return(after)
  is_first <- !duplicated(stops$lane)
  watched <- values[, colnames(values) != "etascope.time", drop = FALSE]
  differs <- rowSums(watched != watched[pmax(seq_len(nrow(stops)) - 1, 1), , drop = FALSE], na.rm = TRUE) > 0
  acts <- is_first | is.na(stops$row) | differs
  leg <- stats::ave(as.numeric(acts), stops$lane, FUN = cumsum)
  opener <- latest(acts, stops$lane)
  reached <- split(which(!is_first), factor(leg[which(!is_first) - 1], seq_len(max(leg))))
  after[is_first, ] <- amounts
  for (starts in split(which(acts), leg[acts])) {
    dosed <- starts[!is.na(stops$cmt[starts])]
    cell <- cbind(dosed, stops$cmt[dosed])
    after[cell] <- ifelse(stops$gate[dosed] %in% 0, 0, after[cell] + stops$bolus[dosed])
    settling <- starts[!is.na(stops$steady[starts])]
    if (length(settling)) after[settling, ] <- settle(after[settling, , drop = FALSE], settling)
    ends <- reached[[leg[starts[1]]]]
    from <- opener[ends - 1]
    after[ends, ] <- after[from, ]
    moves <- stops$time[ends] > stops$time[from] & is.finite(rowSums(after[from, , drop = FALSE]))
    if (any(moves)) {
      after[ends[moves], ] <- advance(equations, stops, values, after, from[moves], ends[moves], options)
    }
  }
  after
}

# The amounts at the stops `to`, each solved from its stop in `from`.
advance <- function(equations, stops, values, amounts, from, to, options) {
  starts <- unique(from)
  values <- values[starts, , drop = FALSE]
  values[, "etascope.time"] <- stops$time[starts]
  amounts <- `colnames<-`(amounts[starts, , drop = FALSE], own("start", seq_along(equations$states)))
  span <- stops$time[to] - stops$time[from]
  # rxode2 does not look for a condition on time, so its steps must be short enough to meet one.
  if (is.null(options$hmax)) options$hmax <- if (options$switches_on_time) max(span) / 5000 else 0
  options$switches_on_time <- NULL
  solved <- run_equations(equations, cbind(values, amounts), match(from, starts), span, options)
  as.matrix(solved[equations$states])
}
