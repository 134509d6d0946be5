# The defaults and comments that `init` wrote out up to 0.3.0. Never change them.
# CSV or Parquet files. Relative paths start at the workspace.
# The catalogue: one row an item.
# A strftime pattern, for times that are neither Unix nor ISO 8601.

seed: 0

# Stages that run at once, sharing the cores. With null, one for each variant and core.
workers: null

data:
  # CSV, Parquet or JSON Lines files, folders or patterns. Relative to the workspace.
  # Its queries' results are saved in snapshots/ at the start of each run.
  database: null
  # 1 for a click, 0 for an impression without one. With null, every event is a positive.
  label_col: null
  # For a label column of ratings: the least that is a positive.
  positive_from: null
  # For a label column of event types: those that are positives. Any other is an impression.
  positive_values: []
  # A row with a negative quantity is a return, and is left out.
  quantity_col: null
  # Rows without a user become an anonymous history for each of its values.
  session_col: null
  # Conditions that a row must meet, such as "UnitPrice > 0" or "StockCode != POST,DOT".
  filters: []
  # Event columns that are known before the click. The ranker sees no others.
  context_cols: []
  # The catalogue: one row an item. If it is one of `events`, the events describe their items.
  items: null
  # The catalogue's id column, if it is not named as item_col is.
  catalog_id_col: null
  # Catalogue columns that are joined into an item's text. The first is its title.
  text_cols: []
  # Catalogue columns that hold a category or a number.
  attribute_cols: []
  # A catalogue column of item vectors, which then take the place of the text model's.
  vector_col: null
  # Whether the catalogue's items without events can be recommended.
  keep_unseen_items: true
  # Gives hours and weekdays, and the offset of times that have none.
  timezone: "UTC"
  # A strftime pattern, for times that are not recognised.
  time_format: null
  # Whether 01/02/2024 is 1 February.
  day_first: null
  # The names of the columns, for CSV event files without a header.
  header: []
  # Of CSV files.
  encoding: "utf-8"
  # The order of events that share a timestamp. In most exports it is an artefact.
  tie_order: "shuffle"
  # Marks every result as coming from simulated data.
  simulated: false

split:
  # The share of events for early stopping, blending and choosing a variant.
  validation_share: 0.1
  # The share of events, the newest, for reported figures and the gate.
  test_share: 0.1
  # Pins the first cutoff, as Unix seconds or ISO 8601.
  validation_start: null
  # Pins the second cutoff.
  test_start: null

embed:
  # A sentence-transformers model: its name on huggingface.co, or a folder.
  model: "sentence-transformers/all-MiniLM-L6-v2"
  # Item vectors are reduced to at most this many dimensions.
  width: 256

# Variants, by name. A setting that is left out takes its default. {} trains none.
generators:
  any:
    max_epochs: 30
    # Training stops after this many epochs without a gain on validation.
    patience: 2
    # The share by which the validation loss must fall to count as a gain.
    min_gain: 0.001
    learning_rate: 0.003
    weight_decay: 0.05
    # Targets in a step. A small log gets smaller batches.
    batch_size: 1024
    # Passes over the events that the evaluation weights never trained on.
    refresh_epochs: 4
    codebook:
      # The time in an ID: none, relative, absolute, or one of the controls zero and random.
      time: "relative"
      # late gives time a code of its own. concat, mlp and cross_attention mix it into every code.
      fusion: "late"
      # kmeans is quick. residual (RQ-VAE) and parallel train an autoencoder.
      quantizer: "kmeans"
      # Codes in a semantic ID, not counting late fusion's time code.
      levels: 3
      # Choices for each code. A small catalogue gets fewer.
      size: 256
      # Of the autoencoder's codes.
      code_width: 42
      # Of the autoencoder's training.
      steps: 400
      # Of the sinusoid.
      time_width: 768
      # Choices for late fusion's time code.
      time_size: 256
      # In early fusion, time's share of the variance that the codes must explain.
      time_share: 0.2
      time_unit_seconds: 1.0
      # Takes the sinusoid of the time's logarithm. Of plain seconds, gaps of days alias.
      log_time: true
      # Buckets for each tenfold growth of the gap between events.
      gap_buckets_per_decade: 4
      # Buckets of absolute time across the training window.
      absolute_buckets: 64
      # A country code such as US. Adds tags for the weekend, the season and its holidays.
      calendar: null
    # What an event's token holds: any of text, words, codes, pieces, item, gaps and clock.
    inputs: ["clock", "codes", "item", "text", "words"]
    # codes decodes semantic IDs, items is a softmax, and blend joins both with cheap signals.
    output: "blend"
    # transformer, sasrec, hstu or language_model.
    backbone: "transformer"
    # For that backbone: a causal model's name on huggingface.co, or a folder.
    language_model: "HuggingFaceTB/SmolLM2-135M"
    width: 128
    blocks: 2
    heads: 4
    # The newest events that the backbone reads.
    history: 32
    dropout: 0.2
    # How often an item's own embedding is hidden, so that its text and codes must do.
    item_dropout: 0.5
    # Of the cosine softmax.
    temperature: 0.07
    code_loss_weight: 0.3
    # How many times more the newest event counts in training than the oldest.
    recency: 4.0
    # The same, in the refresh.
    refresh_recency: 50.0
    # The weight of an item's log popularity at the time, which is added to its logit.
    popularity_offset: 0.8
    # Random items that join each batch's own in the softmax.
    negatives: 1024
    # Frequent pairs of codes that the input `pieces` merges.
    pieces: 2000
    # Semantic IDs that the search keeps, and items that each source of candidates gives.
    beam: 50
    # Validation targets that are scored after each epoch.
    stopping_targets: 4000

rankers:
  any:
    max_epochs: 30
    # Training stops after this many epochs without a gain on validation.
    patience: 2
    # The share by which the validation loss must fall to count as a gain.
    min_gain: 0.001
    learning_rate: 0.003
    weight_decay: 0.05
    # Impressions in a step. Much larger, and long histories overflow the processor's cache.
    batch_size: 256
    # Passes over the events that the evaluation weights never trained on.
    refresh_epochs: 2
    # Of time and order: dte, none, sinusoidal, rope, alibi, bst, tisasrec, rab or bst_alibi.
    encoding: "dte"
    # Parts of DTE to leave out: macro, micro, recency, periodicity, burst or soft_gate.
    without: []
    # What the ranker reads beyond the ids and times of clicks. The paper's model has [].
    features: ["attributes", "clock", "context", "labels", "overlap", "rates", "text"]
    width: 64
    heads: 8
    # Each block but the last needs full attention, which is many times slower.
    blocks: 1
    # The newest events that the ranker reads.
    history: 150
    # Widths of the hidden layers that turn a history and a candidate into a score.
    tower: [64, 32]
    # The slope of its ReLUs below 0. Without one, every unit of a narrow tower can die.
    tower_leak: 0
    # A learned layer feeds the 16 inputs of DTE's gate. Otherwise dimensions are averaged.
    gate_projection: true
    # How often an item's own embedding is hidden, so that its attributes must do.
    item_dropout: 0.2
    # An item or attribute value with this many events learns at half pace. 0 slows none.
    rare_below: 1000
    # Of the embeddings that enter the tower.
    dropout: 0.3
    # The attribute, such as a shop, whose traffic makes a burst. With null, the item's own.
    burst_entity: null
    # Fits a scale and a shift of the logits on validation.
    calibrate: true

evaluation:
  # A larger window is scored on a fixed random sample of this size.
  max_targets: 50000

compute:
  # Where models train. auto takes a GPU if torch finds one.
  device: "auto"
  # Trains, and embeds text, partly in bfloat16 where the hardware has it.
  mixed_precision: true
  # Shares each training among processes, as in: torchrun --standalone --nproc-per-node 4
  launcher: null
  # How often a training saves its state, so that it can resume.
  checkpoint_seconds: 60

gate:
  # With manual, a run only proposes a version that passes, and `chronorec promote` serves it.
  mode: "auto"
  # With fewer users in the test window, no model is promoted.
  min_test_users: 30
  # A codebook with a smaller share of one level's codes in use has collapsed.
  min_code_usage: 0.1

checks:
  # How far ahead of this machine's clock an event may be.
  future_hours: 1
  # The newest day's least share of the usual volume for its weekday and hours.
  min_volume: 0.15
  # The whole log's least size, as a share of the champion's.
  min_log_size: 0.5
  # The factor by which the newest day's odds of a click may rise or fall.
  click_odds_jump: 2
  # How far the share of rows without a user may rise above that of the worst earlier day.
  missing_users_jump: 0.25
  # An alarm is raised when the feed is silent this much longer than it has been lately.
  overdue_hours: 48
  # An alarm is raised when a champion's newest event is older than this.
  champion_days: 14

alerts:
  # Gets a JSON POST on a failure, refusal or alarm. Keep a secret URL in CHRONOREC_WEBHOOK.
  webhook: null
