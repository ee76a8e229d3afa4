"""Race arrowtok against its peers.

python -m benchmarks.speed --data DIR [CASE...]          the cases whose names start so, or all
python -m benchmarks.speed --file F --tokenizer NAME     any Parquet file with a text column
"""

import argparse
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.compute as pc

from benchmarks import chats as c
from benchmarks import encoders as e
from benchmarks import functions as f
from benchmarks import pipelines as p
from benchmarks.harness import race
from benchmarks.inputs import text_column, tokenizer_path
from benchmarks.vocabularies import VOCABULARIES, real_vocabulary

GPT2, DISTILBERT = "openai-community/gpt2", "distilbert/distilbert-base-uncased"
CHAT_MODELS = {
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "smollm3": "HuggingFaceTB/SmolLM3-3B",
}
UNIGRAMS = {
    "t5": ("google-t5/t5-small", "spiece.model"),
    "xlmr": ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
}
BPE_PEERS = (e.Gigatoken, e.TokenizersOne, e.Tokie)


@dataclass
class Case:
    name: str
    # arrowtok first: the others are checked against it, and their times divided by its time.
    contenders: list
    cores: int = 2


def encoding(name, tokenizer, file, *kinds, cores=1, **options):
    contenders = [kind(str(tokenizer), str(file), **options) for kind in kinds]
    return Case(name, [*contenders, e.Floor(contenders[0])], cores)


def encoding_cases(corpus, reference, scratch, is_wanted):
    gpt2, bert = tokenizer_path(GPT2), tokenizer_path(DISTILBERT)
    patterns = json.loads((reference / "split-patterns.json").read_text("utf-8"))
    for family in VOCABULARIES:
        for text in ("english", "code", "multilingual"):
            if is_wanted(name := f"{family}/{text}"):  # Some take seconds to convert.
                path = real_vocabulary(family, patterns, scratch)
                yield encoding(name, path, corpus[text], e.Arrowtok, *BPE_PEERS[:2])
    for text, file in corpus.items():
        yield encoding(f"gpt2/{text}", gpt2, file, e.Arrowtok, *BPE_PEERS[:2])
    for text in ("english", "multilingual"):
        file = corpus[text]
        path = reference / "mistral-v1.converted.tokenizer.json"
        yield encoding(f"mistral/{text}", path, file, e.Arrowtok, *BPE_PEERS)
        for family, (name, model) in UNIGRAMS.items():
            model = tokenizer_path(name, model)
            case = encoding(
                f"{family}-json/{text}", tokenizer_path(name), file, e.Arrowtok, e.Tokie
            )
            case.contenders.append(e.Sentencepiece(model, file))
            yield case
            yield encoding(f"{family}-model/{text}", model, file, e.Arrowtok, e.Sentencepiece)
    for text in ("english", "short", "multilingual"):
        yield encoding(f"distilbert/{text}", bert, corpus[text], e.Arrowtok, e.Nanotoken)
    english, short = corpus["english"], corpus["short"]
    yield encoding("offsets", gpt2, english, e.ArrowtokOffsets, e.TokenizersOffsets)
    yield encoding("decode", gpt2, english, e.ArrowtokDecoding, e.TokenizersDecoding)
    yield encoding("small-batches", gpt2, short, e.Arrowtok, e.Tokenizers, batch_rows=32)
    yield encoding("two-cores", gpt2, english, e.Arrowtok, e.ArrowtokOnOneCore, cores=2)
    model = reference / "test_sentencepiece_bpe_char.model"
    yield encoding("speecht5", model, short, e.ArrowtokSpeechT5, e.TransformersSpeechT5)
    model = reference / "test_sentencepiece_bpe.model"
    yield encoding("ernie-m", model, short, e.ArrowtokErnieM, e.Sentencepiece)


def mapping(name, ours, theirs, *job, **options):
    peers = [theirs(*job, num_proc, options) for num_proc in (None, 2)]
    floor = [p.MapFloor(*job, None, options)] if ours is p.ArrowtokMap else []
    return Case(name, [ours(*job, None, options), *peers, *floor])


def job_cases(corpus, scratch):
    job, maps = (GPT2, corpus["english"], scratch), (p.ArrowtokMap, p.TransformersMap)
    yield mapping("map/gpt2", *maps, *job)
    fixed = {"padding": "max_length", "max_length": 64, "truncation": True}
    yield mapping("map/distilbert", *maps, DISTILBERT, corpus["short"], scratch, **fixed)
    fixed = fixed | {"max_length": 128}
    yield mapping("map/distilbert-128", *maps, DISTILBERT, corpus["short"], scratch, **fixed)
    chats = c.write_chats(corpus["english"], scratch / "chats.parquet")
    for family, name in CHAT_MODELS.items():
        yield mapping(f"chat/{family}", c.ArrowtokChat, c.TransformersChat, name, chats, scratch)
    yield mapping("group-texts", p.ArrowtokGrouping, p.TransformersGrouping, *job)
    ours = p.ArrowtokRun(*job, 2)
    yield Case("parquet", [ours, p.GigatokenScript(*job), p.ReadingAndWriting(*job, 2)])
    packed = [p.ArrowtokPackedRun(*job, 2, {"strategy": each}) for each in ("concat", "best_fit")]
    yield Case("pack", [ours, *packed])
    for model in ("bpe", "wordpiece", "unigram"):
        for text in ("english", "multilingual"):
            trainers = (p.ArrowtokTraining, p.TokenizersTraining)
            yield Case(f"train/{model}/{text}", [each(model, corpus[text]) for each in trainers])


def function_cases(corpus, scratch):
    for name, function, tokenizer, text in (
        ("gpt2", f.plain, GPT2, "english"),
        ("distilbert", f.padded, DISTILBERT, "short"),
        ("copied-labels", f.copied_labels, GPT2, "english"),
        ("word-labels", f.word_labels, DISTILBERT, "short"),
        ("question-answering", f.question_answering, DISTILBERT, "english"),
    ):
        kinds = [(f.AutoFunction, None), (f.TokenizerFunction, None)]
        kinds += [(f.TransformersFunction, num_proc) for num_proc in (None, 2)]
        job, options = (tokenizer, corpus[text], scratch), {"function": function}
        yield Case(f"function/{name}", [kind(*job, num_proc, options) for kind, num_proc in kinds])
    packages = ("arrowtok", "transformers")
    autos = [f"{package}.AutoTokenizer" for package in packages]
    yield Case("function/sentence", [f.Sentences(GPT2, corpus["short"], each) for each in autos])
    for family, name in (("gpt2", GPT2), ("distilbert", DISTILBERT)):
        for way in ("call", "encode"):
            classes = ("arrowtok.Tokenizer", "transformers.AutoTokenizer")
            both = [f.Sentences(name, corpus["short"], each, way == "encode") for each in classes]
            yield Case(f"sentence/{family}/{way}", both)


def chosen_cases(arguments, scratch, is_wanted):
    if arguments.file:
        path, file = tokenizer_path(arguments.tokenizer), arguments.file
        peers = (*BPE_PEERS, e.Nanotoken, e.Tokenizers)
        yield encoding("encode", path, file, e.Arrowtok, *peers, cores=arguments.cores)
        yield mapping("map", p.ArrowtokMap, p.TransformersMap, arguments.tokenizer, file, scratch)
        return
    texts = ("english", "code", "multilingual", "short")
    corpus = {text: str(arguments.data / "corpus" / f"{text}.parquet") for text in texts}
    yield from encoding_cases(corpus, arguments.data / "reference", scratch, is_wanted)
    yield from job_cases(corpus, scratch)
    yield from function_cases(corpus, scratch)


def report(case, outcomes, megabytes):
    print(f"{case.name}: {megabytes:.0f} MB of text, {case.cores} core(s)")
    for each in outcomes:
        if each.failure:
            print(f"  {each.name:<38} did not run: {each.failure}")
            continue
        notes = [each.note, f"{each.differing:,} rows differ" if each.differing else ""]
        print(
            f"  {each.name:<38} {each.median:7.3f} s {megabytes / each.median:7.1f} MB/s"
            f" {each.median / outcomes[0].median:7.2f}x our time"
            f" {each.peak_bytes / 1e6:6.0f} MB peak  {'; '.join(filter(None, notes))}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help="a folder with corpus/ and reference/")
    source.add_argument("--file")
    parser.add_argument("--tokenizer", default=GPT2, help="with --file")
    parser.add_argument("--cores", type=int, default=2, help="with --file")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="time the slowest peers only once")
    parser.add_argument("--json", type=Path, help="append each case's figures to this file")
    arguments = parser.parse_args()

    def is_wanted(name):
        return name.startswith(tuple(arguments.cases) or "")

    with TemporaryDirectory() as folder:
        scratch = Path(folder, "scratch")
        scratch.mkdir()
        for case in chosen_cases(arguments, scratch, is_wanted):
            if not is_wanted(case.name):
                continue
            outcomes = race(case.contenders, case.cores, arguments.repeats, arguments.quick)
            megabytes = pc.sum(pc.binary_length(text_column(case.contenders[0].file))).as_py() / 1e6
            report(case, outcomes, megabytes)
            if arguments.json:
                figures = {
                    "case": case.name,
                    "MB": megabytes,
                    "outcomes": list(map(asdict, outcomes)),
                }
                with arguments.json.open("a") as file:
                    print(json.dumps(figures), file=file)


if __name__ == "__main__":
    main()
