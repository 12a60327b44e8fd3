"""What the name of a row says that it is."""

import re
import unicodedata
from dataclasses import dataclass, replace
from enum import Enum, auto

from etascope.formats.tables.paper.cells import plain, split_off_unit, tidy
from etascope.formats.tables.paper.columns import BETWEEN_OCCASIONS, BETWEEN_SUBJECTS
from etascope.formats.tables.paper.footnotes import is_sentence


class Kind(Enum):
    PARAMETER = auto()
    SUBJECTS = auto()  # Variability between them.
    OCCASIONS = auto()
    PAIR = auto()  # A correlation or a covariance.
    RESIDUAL = auto()
    COVARIATE = auto()


@dataclass(frozen=True)
class Meaning:
    kind: Kind | None  # None if the name is not understood.
    symbols: tuple[str, ...] = ()  # The parameters that it names, such as "CL" or "V2".
    scale: str = ""  # "cv", "sd", "variance", "omega", "correlation" or "covariance", if it says.
    form: str = ""  # Of a residual error or a covariate's effect. For a volume, "central" or "peripheral".
    covariate: str = ""
    reference: str = ""  # The value of the covariate at which the typical values hold.
    unit: str = ""  # Of that value.
    sign: int = 1  # −1 where the printed number is taken away, as in 1 − θ × SEX.
    other_words: str = ""  # Those that kept the name from being understood.


HALF, HILL = "half", "hill"  # The forms of the two numbers of a maturation curve.
_SYMBOLS = {
    "CL": "cl|cl1|clt|cltot|clpo",
    "ka": "ka|k01",
    "ke": "k|ke|kel|k10|k20",
    "k12": "k12|k23|kcp",
    "k21": "k21|k32|kpc",
    "k13": "k13|k24",
    "k31": "k31|k42",
    "Tlag": "t?lag|alag[12]?|lagtime",
    "Foral": "f|f1|bio|foral|fabs",
    "Vmax": "vmax|vm",
    "Km": "km",
    "Tk0": "d[12]|tk0",
    "MTT": "mtt",
    "Ntr": "nn|ntr",
    "V": "v|vd",
    "Vc": "vc|vcentral",
    "Vp": "vp|vp1|vt|vperipheral",
    "Vp2": "vp2",
    **{f"V{number}": f"v{number}" for number in "1234"},
    "Q": "q|cld|clic|qp",
    **{f"Q{number}": f"(?:q|qp|cld){number}|cl{number}" for number in "1234"},
}
_PHRASES = {
    "Q": r"(inter ?compartment(al)?|distribution(al)?) clearance",
    "CL": r"clearance",
    "Vc": r"central (compartment )?volume|volume .*central",
    "Vp": r"peripheral (compartment )?volume|volume .*peripheral",
    "V": r"volume",
    "Tlag": r"lag",
    "MTT": r"transit time",
    "Ntr": r"number of transit",
    "Tk0": r"duration",
    "ka": r"absorption (rate|constant)",
    "ke": r"elimination (rate )?constant",
    "Foral": r"bioavailability",
    "Vmax": r"maxim(um|al) .*(rate|velocity|capacity)",
    "Km": r"michaelis",
}
# Each covariate's name, how papers write it, and its usual unit.
COVARIATES = {
    "CRCL": (r"creatinine clearance|cr ?cl|cl ?cr|ccr", "mL/min"),
    "EGFR": (r"e?gfr", "mL/min/1.73 m2"),
    "FFM": (r"fat free mass|ffm|lean body (?:weight|mass)|lb[wm]", "kg"),
    "WT": (r"(?:total )?(?:body ?)?weight|wt|t?bwt?|wgt", "kg"),
    "BSA": (r"body surface area|bsa", "m2"),
    "BMI": (r"body mass index|bmi", "kg/m2"),
    "PMA": (r"post ?menstrual age|pma", ""),
    "PNA": (r"post ?natal age|pna", ""),
    "MONTHS": (r"age (?:in )?months", "months"),
    "AGE": (r"age", "years"),
    "HT": (r"height|ht", "cm"),
    "ALB": (r"(?:serum )?albumin|alb", ""),
    "SCR": (r"(?:serum )?creatinine|scr|creat", ""),
    "HCT": (r"ha?ematocrit|hct", ""),
}
CATEGORIES = {"FEMALE": r"females?|wom[ae]n", "MALE": r"males?|m[ae]n", "SEX": r"sex|gender"}
_GLUED = "wt|t?bw|age|sex|e?gfr|crcl|clcr|alb|bsa|ffm"  # As in CLWT.
_EFFECTS = {
    "exponent": r"exponents?|power|allometric|allometry",
    "exponential": r"exponential",
    "fraction": r"fractional|fraction|proportional",
    "factor": r"factor|ratio|fold|multiplier|multiplicative",
}
_RESIDUALS = {
    "lnorm": r"log\w*|exponential|exp",
    "prop": r"prop|proportional|ccv",
    "add": r"add|additive|constant",
}
_PLAIN_WORDS = re.compile(
    r"theta\d*|\d+|tv|pop|population|typical|value|mean|estimate|apparent|oral|total|body|systemic|plasma|linear"
    r"|elimination|clearance|volume|distribution(al)?|central|peripheral|compartment(al|s)?|inter|first|second"
    r"|intercompartment(al)?|order|absorption|rate|constant|time|lag|relative|absolute|bioavailability|zero"
    r"|maxim(um|al)|velocity|michaelis|menten|transit|number|duration|fixed|fix|of|the|on|for|in|and|to|at|[a-e]"
    r"|between|gamma|omega2?|eta\d*|iiv|iov|variability|variance|var|cv|sd|percent|standard|deviation"
    r"|random|effects?|slope|ref|std|typ|transfer|from|(?:in|de)crease|reduction"
    r"|corr|correlation|cov|covariance|rho|r|beta|coefficient|influence|change|covariate|with|if|scaling|patients?"
)
_RESIDUAL_WORDS = re.compile(
    rf"{'|'.join(_RESIDUALS.values())}|residuals?|ruv|errors?|err|sigma\d?|eps\d?|res|unexplained|intra\w*"
    r"|individual|model|component|term|part|scale|normal|concentrations?|serum|blood"
)
_SIGNS = {"%": "percent", "κ": "iov", "π": "iov omega", "ε": "sigma"}
_REFERENCE = re.compile(
    r"(?:\b(?:at|for an?|per|ref(?:erence)?\b\.?|median"
    r"|(?:cent(?:e?red|ered)|normali[sz]ed) (?:at|on|to))[ :=]*"
    r"|(?<=[a-z])(?: ?/ ?| - ))(\d+(?:\.\d+)?)[ -]?(kg|years?|y\b|ml/min|m2|g/d?l|cm)?",
)


def _words(name: str) -> str:
    def spelled(found: re.Match[str]) -> str:
        return f" {_SIGNS.get(found[0]) or unicodedata.name(found[0], '').split()[-1].lower()} "

    text = re.sub(r"[%\u03b1-\u03bb\u03bd-\u03c9]", spelled, plain(name).lower())  # Greek letters but mu.
    text = re.sub(r"(?<=\w) ?/ ?f(?![a-z])", " ", text.lower())
    text = re.sub(BETWEEN_SUBJECTS, " iiv ", re.sub(BETWEEN_OCCASIONS, " iov ", text.replace("_", " ")))
    text = re.sub(rf"\b(cl|v[cp1-4]?|q|k[ae])(ref|std|typ|{_GLUED})\b", r"\1 \2", text)
    text = re.sub(r"\b(tv|omega|theta|eta)(?=cl|v|q|k|f)", r"\1 ", re.sub(r"(?<=\w)pop\b", " ", text))
    text = re.sub(r"\b(omega|sigma|theta) *\^? *(?=\d)", r"\1", text)
    text = re.sub(r"\b(omega|sigma)2(?=[a-z])", r"\g<1>2 ", re.sub(r"\b(t|k) (lag|a|m)\b", r"\1\2", text))
    return " ".join(re.findall(r"[^\W_]+", text))


def _has(pattern: str, words: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", words))


def _first(patterns: dict[str, str], words: str) -> str:
    return next((name for name, pattern in patterns.items() if _has(pattern, words)), "")


def _scale(words: str) -> str:
    scales = {"correlation": "corr|correlations?|rho", "covariance": "cov|covariances?", "cv": "cv|percent"}
    scales |= {
        "variance": "omega2|sigma2|variances?|var",
        "sd": "sd|standard deviations?",
        "omega": "omega|sigma",
    }
    return _first(scales, words)


def section_in(name: str) -> Meaning | None:
    """What a heading says of the rows below it. None if the text is no heading."""
    if is_sentence(name):
        return None
    words = _words(re.sub(r"(?i)[(\[]\W*shrink[^)\]]*[)\]]", "", name))
    kinds = {
        Kind.RESIDUAL: r"residuals?|ruv|error|intra ?individual|sigma2?",
        Kind.OCCASIONS: r"iov",
        Kind.SUBJECTS: r"iiv|random effects?|variability|omega2?",
        Kind.PAIR: r"correlations?|covariances?",
        Kind.COVARIATE: r"covariates?",
        Kind.PARAMETER: r"fixed effects?|structural|(pk|pharmacokinetic|population) parameters?"
        r"|typical values|absorption|disposition|elimination|distribution",
    }
    kind = next((kind for kind, pattern in kinds.items() if _has(pattern, words)), None)
    is_row = _first(_SYMBOLS, words) or _first(_RESIDUALS, words) or _has("rate|volume|clearance|lag", words)
    return Meaning(kind, scale=_scale(words)) if kind and len(words.split()) <= 9 and not is_row else None


def covariate_in(name: str) -> str:
    """A name for the covariate of a row: a usual one, or else the row's own words."""
    words = _words(name)
    known = _first({key: each[0] for key, each in COVARIATES.items()} | CATEGORIES, words)
    own = "_".join(_other_words(words)[:3]).upper()
    return known or (own if re.fullmatch(r"[A-Z][A-Z\d_]*", own) else "")


def _other_words(words: str) -> list[str]:
    known = "|".join((*_SYMBOLS.values(), *_EFFECTS.values()))
    return [each for each in words.split() if not (_PLAIN_WORDS.fullmatch(each) or re.fullmatch(known, each))]


def _of_monolix(text: str) -> Meaning | None:
    """Monolix adds beta times a covariate to the logarithm of a parameter."""
    found = re.fullmatch(r"(?i)(?:beta|β)_([^\W_]+)_(logt?_?|lt)?([^\W_]+)(?:_(\w+))?", text)
    if not found or not (symbol := _first(_SYMBOLS, _words(found[1]))):
        return None
    covariate, category = covariate_in(found[3]), (found[4] or "").upper()
    if found[2] and not category:
        return Meaning(Kind.COVARIATE, (symbol,), form="exponent", covariate=covariate)
    if category and not found[2]:
        sex = {"F": "FEMALE", "M": "MALE"}.get(category, _first(CATEGORIES, category.lower()))
        covariate = sex if covariate == "SEX" and sex else f"{covariate}_{category}"
        return Meaning(Kind.COVARIATE, (symbol,), form="logarithm", covariate=covariate.removesuffix("_1"))
    # A covariate that is not centred has no subject with the typical values.
    return Meaning(None, other_words=f"the reference of {covariate}") if covariate in COVARIATES else None


def _of_maturation(words: str) -> Meaning | None:
    half = r"(?:tm|pma|pna|age|t) ?50|maturation half (?:time|life)"
    form = HILL if _has("hill", words) else HALF if _has(half, words) else ""
    rest = re.sub(rf"\b(?:{half}|hill|maturation|post ?(?:menstrual|natal) age|p[mn]a|age)\b", "", words)
    if not form or _other_words(rest) or _first(_SYMBOLS, rest) not in ("", "CL") or _scale(words):
        return None
    if _has(r"iiv|iov|eta\d*", words):
        return None
    ages = {name: COVARIATES[name][0] for name in ("PMA", "PNA")}
    return Meaning(Kind.COVARIATE, form=form, covariate=_first(ages, words.replace("50", "")))


def _effect_in(text: str, words: str, meaning: Meaning) -> Meaning:
    """With what words such as "% decrease" say of its form and its sign."""
    if re.search(r"[<>≤≥]", text):
        return Meaning(None, other_words="a threshold")
    is_change = _has("percent", words) and _has("change|(?:in|de)crease|reduction", words)
    form = meaning.form or ("fraction" if is_change else "")
    return replace(meaning, form=form, sign=-1 if _has("decrease|reduction", words) else 1)


def meaning_of(name: str, section: Meaning | None = None) -> Meaning:
    """`section` is what the heading above the row says."""
    text = plain(split_off_unit(tidy(name))[0])
    if special := _of_monolix(text) or _of_maturation(_words(text)):
        return special
    # The category with which another is compared is not the one that has the effect.
    text = re.sub(
        r"(?i)\b(?:vs[. ]|versus|relative to|compared (?:to|with)|ref(?:erence)?[.:= ])"
        r" ?[a-z-]+\b(?![ :=]*\d)",
        "",
        text,
    )
    stated = _REFERENCE.search(text.lower())
    words = _words(text[: stated.start()] + " " + text[stated.end() :] if stated else text)
    above, reference = section.kind if section else None, stated[1] if stated else ""
    covariate = _first({key: each[0] for key, each in COVARIATES.items()} | CATEGORIES, words)
    rest = re.sub(rf"\b(?:{COVARIATES[covariate][0]})\b", "", words) if covariate in COVARIATES else words
    written = tuple(dict.fromkeys(filter(None, (_first(_SYMBOLS, each) for each in rest.split()))))
    if len(written) > 1 and written[-1] == "Foral" and not _scale(words).startswith("co"):
        written = written[:-1] if re.search(r"\sf$", text) else written  # A footnote's letter.
    described = _first(_PHRASES, rest)
    symbols = written or ((described,) if described else ())
    others, scale = _other_words(rest), _scale(words)
    inherited = scale if scale not in ("", "omega") else (section.scale if section else "") or scale
    if not symbols:
        form = _first(_RESIDUALS, words) or {"a": "add", "b": "prop"}.get(words, "")
        is_residual = above is Kind.RESIDUAL or _has(r"residual|ruv|error|err|sigma2?|eps\d?", words)
        others = [each for each in others if not _RESIDUAL_WORDS.fullmatch(each)]
        if (is_residual or form) and not (others or covariate or _has("iiv|iov", words)):
            own = inherited if above in (Kind.RESIDUAL, Kind.SUBJECTS) else scale
            return Meaning(Kind.RESIDUAL, scale="sd" if words in ("a", "b") else own, form=form)
        unknown = " ".join(others) if is_residual else ""
        return Meaning(
            None, form=_first(_EFFECTS, words), covariate=covariate, reference=reference, other_words=unknown
        )
    is_spread = _has(r"iiv|iov|gamma|omega2?|eta\d*|variability|variance|cv", words)
    is_below_spread = above in (Kind.SUBJECTS, Kind.OCCASIONS, Kind.PAIR)
    effect = _first(_EFFECTS, words)
    is_effect = (
        effect or above is Kind.COVARIATE or _has("on|effect|influence|beta|slope", words) or "~" in text
    )
    if len(symbols) == 2 and (is_spread or is_below_spread or scale.startswith("co") or _has("r", words)):
        scale = "correlation" if _has("r", words) else inherited
        return Meaning(Kind.PAIR, symbols, scale if scale.startswith("co") else "")
    if not is_spread and (covariate or (others and is_effect) or _has("allometric", words)):
        if covariate and stated and not is_effect and len(symbols) == 1:  # As in "CL at a weight of 70 kg".
            return Meaning(Kind.PARAMETER, symbols, covariate=covariate, reference=reference)
        covariate = covariate or (covariate_in(rest) if others else "WT")
        if covariate:
            meaning = Meaning(Kind.COVARIATE, symbols, form=effect, covariate=covariate, reference=reference)
            return _effect_in(text, words, meaning)
    # A description beside the symbol may name the drug. It may not narrow the meaning.
    is_narrowed = _has(r"(non ?)?renal|hepatic|metabolites?|dialysis|in|with|if|unbound|free", rest)
    if len(symbols) > 1 or effect or (others and (is_narrowed or not (written and described))):
        return Meaning(None, symbols, other_words=" ".join(others))
    if is_spread or is_below_spread:
        is_occasion = _has("iov|gamma", words) or (above is Kind.OCCASIONS and not _has("iiv", words))
        return Meaning(Kind.OCCASIONS if is_occasion else Kind.SUBJECTS, symbols, inherited)
    side = _first({"peripheral": "peripheral", "central": "central"}, words) if symbols[0][0] == "V" else ""
    by_unit = {"kg": "WT", "ml/min": "CRCL"}.get(stated[2] or "", "") if stated else ""
    return Meaning(Kind.PARAMETER, symbols, form=side, covariate=by_unit, reference=reference)
