# The keys are the fields of catalog.py's DataSet. A set has `files` only where a checksum has been confirmed.

stsb:
  title: the STS Benchmark (Cer et al. 2017)
  folder: stsb
  size: 5,749 / 1,500 / 1,379 pairs
  terms: scores CC BY-SA 4.0; the texts under their sources' terms, some of which must be agreed to
  source: http://ixa2.si.ehu.es/stswiki/images/4/48/Stsbenchmark.tar.gz
  # A third party's copy, as CSV of the two sentences and the score.
  address: https://raw.githubusercontent.com/PhilipMay/stsb-multi-mt/30de0dec4ee199b7f42351d3f1a0b19592955385/data
  files:
    stsb-en-train.csv: e1e84fec60bbb598735552f54a35f4949904a484750fd2cb11e2720e49f63da6
    stsb-en-dev.csv: d29586e96558c4eb52cf5ea5d14e9c24d3bf0e44f111b017caba43a5adc33226
    stsb-en-test.csv: 11523b625219e94e9ca05d2816b5f02cac1614c5894fe657376fa0806378d053
sick:
  title: SICK (Marelli et al. 2014)
  folder: sick
  size: 4,500 / 500 / 4,927 pairs
  terms: CC BY-NC-SA 3.0
  source: https://alt.qcri.org/semeval2014/task1/
  how: put SICK_train.txt, SICK_trial.txt and SICK_test_annotated.txt of SemEval-2014's task 1, {source},
  # A third party's copy.
  address: https://raw.githubusercontent.com/brmson/dataset-sts/e1d3375f5b3bc24f21aa4e46f96eb379e9fc1081/data/sts/sick2014
  files:
    SICK_train.txt: 266cf8047149bd1d68138dd30439f3122bff30069740ac6705bb6197d9f1b48e
    SICK_trial.txt: 5a88cfb62f8c6bd2a3cce0f2421ba2cb8c2be5ab4a800f6f01e2c64aafb7db56
    SICK_test_annotated.txt: 2b8aa806658d6fc23c6824c83776c2d4fee7556000817b5ec0f982861413b7d0
wordsim353:
  title: WordSim-353 (Finkelstein et al. 2002)
  folder: word-similarity/wordsim353
  size: 353 pairs of words
  terms: see its publisher
  source: https://gabrilovich.com/resources/data/wordsim353/wordsim353.zip
simlex999:
  title: SimLex-999 (Hill et al. 2015)
  folder: word-similarity/SimLex-999
  size: 999 pairs of words
  terms: none stated
  source: https://fh295.github.io/SimLex-999.zip
  address: https://raw.githubusercontent.com/fh295/fh295.github.io/7f8482f3b39466a4e1e79d1b4ebecb9ba9040e4a
  archive: SimLex-999.zip
  files:
    SimLex-999.txt: 30f40eb18f41b08b65dfbc328f473e8b69ba444b1c9d053c1adde2324fc76315
rare-words:
  title: Rare Words (Luong et al. 2013)
  folder: word-similarity/rw
  size: 2,034 pairs of words
  terms: none stated
  source: https://nlp.stanford.edu/~lmthang/morphoNLM/rw.zip
mitchell-lapata:
  title: the set of ratings of Mitchell and Lapata (2008)
  folder: mitchell-lapata
  size: 3,600 ratings of 120 items
  terms: none stated
  source: http://homepages.inf.ed.ac.uk/s0453356/
  how: save the ratings of the 2008 paper from {source} as ML2008.txt, and put that

paws:
  title: PAWS-Wiki (Zhang et al. 2019)
  folder: stress/paws
  size: 8,000 dev pairs
  terms: free for any purpose, with credit to Google LLC
  source: https://huggingface.co/datasets/google-research-datasets/paws
  how: put labeled_final/validation-00000-of-00001.parquet of {source}
  address: https://storage.googleapis.com/paws/english
  archive: paws_wiki_labeled_final.tar.gz
  files:
    dev.tsv: 1aad6cbb8a90b15563a0c154752c2b2c8e3bc5bdaa125172214d598bc76bc9fd
nevir:
  title: NevIR (Weller et al. 2024)
  folder: stress/nevir
  size: 1,383 test items
  terms: MIT
  source: https://huggingface.co/datasets/orionweller/NevIR
  how: put test.jsonl of {source}
  address: https://huggingface.co/datasets/orionweller/NevIR/resolve/6263585072ce3b435ed09658613553fbf4e74184
  files:
    test.jsonl: 5eb79ec32e82ff17ef6c2f47b75baca182013053ed74672d426bbc338af05d67
sugarcrepe-pp:
  title: SugarCrepe++ (Dumpala et al. 2024)
  folder: stress/sugarcrepe-pp
  size: 4,757 triples
  terms: MIT
  source: https://github.com/Sri-Harsha/scpp
  how: put the five files in data/ of {source}
  address: https://raw.githubusercontent.com/Sri-Harsha/scpp/c083bbf039a5ca215acaf25e7ee736d2ea6f3864/data
  files:
    replace_att.json: 6826413592894754eeca02aeebbcbbc8b95a7456998abcc714e71c033ce6fe87
    replace_obj.json: 5c6dc499ec8f511a8aa4ec1b7b5eb0eca90317488abe36ec39573355e2d361ab
    replace_rel.json: 040fb95d3f0619bf515db60879e99709a87a5e9b4f524ec3403b127243480fd4
    swap_att.json: 450d0fd9fcad3e6f44950dc634e7f901ab1c6d9c60a569ade5ae8ffb3d203ad8
    swap_obj.json: 5f33cae824de431a7ecd3c5de6301f689815f9497aa36d96b154bbaf117b201b
semantoneg:
  title: SemAntoNeg (Vahtola et al. 2022)
  folder: stress/semantoneg
  size: 3,152 items
  terms: CC BY 4.0
  source: https://github.com/teemuvh/antonym-substitution
  how: put testsuite/SemAntoNeg_v1.0.json of {source}
  address: https://raw.githubusercontent.com/teemuvh/antonym-substitution/b350bc1b4efaad8ba305dcaed5c750d11a5f3d96/testsuite
  files:
    SemAntoNeg_v1.0.json: 2d1435c1ae5e6c768581660c8d86834c3e394fd74ea685f0349f0def704796f7
monli:
  title: MoNLI (Geiger et al. 2020)
  folder: stress/monli
  size: 2,678 pairs
  terms: none stated
  source: https://github.com/atticusg/MoNLI
  how: put the three .jsonl files of {source}
  also: [sick]
  address: https://raw.githubusercontent.com/atticusg/MoNLI/5bf388ad669a28500c1d46dba3b7d665d62b0536
  files:
    nmonli_test.jsonl: f7bdb98d2e16b19aaa436b4d2165afab2420a776ed6f19f6ed12f14448be8ff3
    nmonli_train.jsonl: c6fd6766fd21d6fb89337ddd821bd39f0c7a6004b141f89aca4f8c2bf9d27fe5
    pmonli.jsonl: a5b5d8e1c683c874ed3d68c0fffb74ba37010db4f2bcf0983f0d1a60e2faf72f

scifact:
  title: SciFact (Wadden et al. 2020)
  folder: scifact
  size: 5,183 abstracts and 300 test queries
  terms: claims CC BY, abstracts ODC-By
  source: https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets/scifact.zip
  address: &beir https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets
  archive: scifact.zip
  files:
    corpus.jsonl: &scifact 536e14446a0ba56ed1398ab1055f39fe852686ecad24a6306c80c490fa8e0165
    queries.jsonl: *scifact
    qrels/train.tsv: *scifact
    qrels/test.tsv: *scifact
nfcorpus:
  title: NFCorpus (Boteva et al. 2016)
  folder: nfcorpus
  size: 3,633 documents and 323 test queries
  terms: academic use
  source: https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets/nfcorpus.zip
  address: *beir
  archive: nfcorpus.zip
  files:
    corpus.jsonl: &nfcorpus efe5be03f8c5b86a5870102d0599d227c8c6e2484328e68c6522560385671b0b
    queries.jsonl: *nfcorpus
    qrels/train.tsv: *nfcorpus
    qrels/dev.tsv: *nfcorpus
    qrels/test.tsv: *nfcorpus

stsb-multi:
  title: the translated STS Benchmark (May 2021)
  folder: stsb-multi
  size: 1,500 / 1,379 pairs in each language
  terms: the STS Benchmark's; the translations are DeepL's
  source: https://github.com/PhilipMay/stsb-multi-mt
  how: put stsb-LANGUAGE-dev.csv and stsb-LANGUAGE-test.csv in data/ of {source}, for the languages that you want,
sib200:
  title: SIB-200 (Adelani et al. 2024)
  folder: sib200
  size: 701 / 99 / 204 sentences in each language
  terms: CC BY-SA 4.0
  source: https://huggingface.co/datasets/Davlan/sib200
  how: put the folders in data/ of {source}, for the languages that you want,
xquad:
  title: XQuAD (Artetxe et al. 2020)
  folder: xquad
  size: 240 paragraphs and 1,190 questions in each language
  terms: CC BY-SA 4.0
  source: https://github.com/google-deepmind/xquad
  how: put xquad.LANGUAGE.json of {source}, for the languages that you want,

mr:
  title: MR (Pang and Lee 2005)
  folder: senteval/MR
  size: 10,662 sentences
  terms: none stated
  source: &senteval https://dl.fbaipublicfiles.com/senteval/senteval_data/datasmall_NB_ACL12.zip
  how: put rt-polarity.pos and rt-polarity.neg of {source}
cr:
  title: CR (Hu and Liu 2004)
  folder: senteval/CR
  size: about 4,000 sentences
  terms: see its publisher
  source: *senteval
  how: put custrev.pos and custrev.neg of {source}
subj:
  title: SUBJ (Pang and Lee 2004)
  folder: senteval/SUBJ
  size: 10,000 sentences
  terms: none stated
  source: *senteval
  how: put subj.subjective and subj.objective of {source}
mpqa:
  title: MPQA (Wiebe et al. 2005)
  folder: senteval/MPQA
  size: 10,603 phrases
  terms: see its publisher
  source: *senteval
  how: put mpqa.pos and mpqa.neg of {source}
trec:
  title: TREC (Li and Roth 2002)
  folder: senteval/TREC
  size: 5,452 / 500 questions
  terms: none stated
  source: &trec https://cogcomp.seas.upenn.edu/Data/QA/QC
  how: put train_5500.label and TREC_10.label of {source}
  address: *trec
  files:
    train_5500.label: 9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3
    TREC_10.label: 033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e
mrpc:
  title: MRPC (Dolan and Brockett 2005)
  folder: mrpc
  size: 4,076 / 1,725 pairs
  terms: Microsoft Research's licence; non-commercial
  source: https://download.microsoft.com/download/D/4/6/D46FF87A-F6B9-4252-AA8B-3604ED519838/MSRParaphraseCorpus.msi
  how: put msr_paraphrase_train.txt and msr_paraphrase_test.txt of {source}

sst:
  title: the Stanford Sentiment Treebank (Socher et al. 2013)
  folder: sst
  size: 8,544 / 1,101 / 2,210 trees
  terms: none stated
  source: https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip
  how: put {source}
  address: https://nlp.stanford.edu/sentiment
  files:
    trainDevTestTrees_PTB.zip: 5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc
snli:
  title: SNLI (Bowman et al. 2015)
  folder: snli
  size: 549,367 / 9,842 / 9,824 pairs
  terms: CC BY-SA 4.0
  source: https://nlp.stanford.edu/projects/snli/snli_1.0.zip
  how: put {source}
  address: https://nlp.stanford.edu/projects/snli
  files:
    snli_1.0.zip: afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e
multinli:
  title: MultiNLI (Williams et al. 2018)
  folder: multinli
  size: 392,702 training pairs, and dev sets of 9,815 and 9,832
  terms: mostly the Open American National Corpus's; fiction CC BY-SA 3.0, CC BY 3.0 or public domain
  source: https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip
  how: put {source}
  address: https://cims.nyu.edu/~sbowman/multinli
  files:
    multinli_1.0.zip: 049f507b9e36b1fcb756cfd5aeb3b7a0cfcb84bf023793652987f7e7e0957822
ag-news:
  title: AG News (Gulli; Zhang et al. 2015)
  folder: ag-news
  size: 120,000 / 7,600 texts
  terms: non-commercial
  source: https://s3.amazonaws.com/fast-ai-nlp/ag_news_csv.tgz
banking77:
  title: Banking77 (Casanueva et al. 2020)
  folder: banking77
  size: 10,003 / 3,080 messages in 77 intents
  terms: CC BY 4.0
  source: https://github.com/PolyAI-LDN/task-specific-datasets
  how: put train.csv and test.csv in banking_data/ of {source}
  address: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data
  files:
    train.csv: b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b
    test.csv: d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d
semeval2010-task8:
  title: SemEval-2010 Task 8 (Hendrickx et al. 2010)
  folder: semeval2010-task8
  size: 8,000 / 2,717 sentences
  terms: CC BY 3.0
  source: http://semeval2.fbk.eu/semeval2.php
  how: unpack SemEval2010_task8_all_data.zip, from the task's page at {source},
tweets:
  title: Sentiment140 (Go et al. 2009)
  folder: tweets
  holds: sentiment140*
  size: 1,600,000 tweets
  terms: Twitter's
  source: https://cs.stanford.edu/people/alecmgo/trainingandtestdata.zip
  how: unpack {source} as a folder named sentiment140, and put that
nrc-lexicon:
  title: NRC's Hashtag Sentiment Lexicon (Mohammad et al. 2013)
  folder: nrc-lexicon
  holds: NRC-Hashtag*
  size: 54,129 unigrams and 316,531 bigrams
  terms: research only
  source: http://saifmohammad.com/WebDocs/NRC-Hashtag-Sentiment-Lexicon-v0.1.zip
treebank:
  title: the Penn Treebank's sample (Marcus et al. 1993)
  folder: treebank
  holds: ptb-sample.tar.gz
  size: 3,914 trees
  terms: non-commercial
  source: https://www.nltk.org/nltk_data/
  how: pack the .mrg files of the corpus treebank at {source} as ptb-sample.tar.gz, and put that
craft:
  title: CRAFT (Verspoor et al. 2012)
  folder: treebank
  holds: craft-treebank.tar.gz
  size: 30,830 trees
  terms: CC BY 3.0
  source: https://github.com/UCDenver-ccp/CRAFT
  how: pack the .tree files and craft-ids-*.txt of {source} as craft-treebank.tar.gz, and put that
morphology:
  title: SIGMORPHON 2022's English segmentations (Batsuren et al. 2022)
  folder: morphology
  size: 115,126 words, those of its dev and test files
  terms: CC BY-SA
  source: https://github.com/sigmorphon/2022SegmentationST
  how: put eng.word.dev.tsv and eng.word.test.gold.tsv of {source}
  address: https://raw.githubusercontent.com/sigmorphon/2022SegmentationST/ac161e1107e423577e922b05f8c43c6ebad6722a/data
  files:
    eng.word.dev.tsv: c153babf32993fda8aa9ed5d64c36ee49bee3d7962f1b1d4bebb7c9fd4f506b8
    eng.word.test.gold.tsv: fe2e2ad0a9fddb3dc2ed4a2edb62641826fb80d8762f0db870f82f71ebb04c46

books:
  title: a folder of books
  folder: books
  size: any number; the docs' figures are of 25, with 5.5 million words
  terms: Project Gutenberg's are in the public domain in the US
  source: https://www.gutenberg.org
  how: put text files, such as those of {source},
counterfactual:
  title: the set of people's edits of SNLI (Kaushik et al. 2020)
  folder: counterfactual/nli
  size: 8,330 training pairs
  terms: Apache-2.0
  source: https://github.com/acmi-lab/counterfactually-augmented-data
  how: save each NLI/KIND/train.tsv of {source}, for original, revised_premise and revised_hypothesis, as KIND.train.tsv, and put them
  address: https://raw.githubusercontent.com/acmi-lab/counterfactually-augmented-data/6f232a1d2a11462a30ce08fb4825b734ab30828e/NLI
  files:
    original.train.tsv: 016b1657b1c0eb89e163aa194e5e2da6ca890fd6e97ee42c33de914e7e0a7ce6
    revised_premise.train.tsv: 8d5875ce955c7f0f6a6e631c19feb2ca2cfdeb73042c8f507debcf0eb4e5947d
    revised_hypothesis.train.tsv: f2ce2d504263308d316b8c7cc17a101291f2aba11fcd55cf402299172508821b
  paths:
    original.train.tsv: original/train.tsv
    revised_premise.train.tsv: revised_premise/train.tsv
    revised_hypothesis.train.tsv: revised_hypothesis/train.tsv
negated-claims:
  title: CANNOT's part from WikiFactCheck (Sathe et al. 2020; Anschütz et al. 2023)
  folder: negated-claims
  size: five files of claims, each beside its negation
  terms: CC BY-SA 4.0
  source: https://github.com/dmlls/cannot-dataset
  how: put the files in datasets/wikifactcheck-english/processed/ of {source}
  address: https://raw.githubusercontent.com/dmlls/cannot-dataset/3b94fb51fcf8e642ea28cdc065805d1d3da3247f/datasets/wikifactcheck-english/processed
  files:
    wikifactcheck_english_0.tsv: ec81d37f7fcf6b8ebc740b34d3e02370a9f9f112a533cc4ac632380eb7350c3e
    wikifactcheck_english_1.tsv: 98a586f8c442db407dc4b52503dda47a1e7db5b30b8a07a18f082bdd33386f85
    wikifactcheck_english_2.tsv: b7c1dc232f467ba28cb47941ad2cf52911441d1b7af2cedf55d3f16a8186021a
    wikifactcheck_english_3.tsv: 1fd141c4a9458214e148b145cb16fb5f1c85fe6bea7ab92e9ae8a68e2f190f43
    wikifactcheck_english_4.tsv: c903506e351729727edbfa75cd37bdf45a9c390f824ee852ce89cf8899a99739
wikipedia:
  title: a sample of Wikipedia
  folder: wikipedia
  size: any; the shipped embedder had 94,664 paragraphs of 2015
  terms: CC BY-SA 3.0
  source: https://dumps.wikimedia.org
  how: write paragraphs of {source} as .jsonl files with the key text, and put them
glove:
  title: GloVe 840B (Pennington et al. 2014)
  folder: vectors
  holds: glove.840B*
  size: 2.2 million words, in 2 GB
  terms: Public Domain Dedication and License 1.0
  source: https://huggingface.co/stanfordnlp/glove
  how: put glove.840B.300d.zip of {source}
  exact: true
  address: https://nlp.stanford.edu/data
  files:
    glove.840B.300d.zip: c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f
