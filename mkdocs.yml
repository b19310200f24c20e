# The manual as a site. `mkdocs serve` shows it with search, and `mkdocs build` writes it to build-site.
site_name: hearsay
site_description: A discrete-event simulator for learning and caching over imperfect networks
site_dir: build-site
strict: true
use_directory_urls: false
hooks:
  - tools/docs/site_hooks.py

theme:
  name: material
  font: false  # the default fonts would be loaded from another host
  features:
    - navigation.tabs
    - search.highlight
extra_css:
  - site.css

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as in a repository browser.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home:
      - index.md
      - gallery.md
      - limits.md
      - performance.md
      - CHANGELOG.md
  - Tutorials:
      - tutorials/first-study.md
      - tutorials/own-method.md
      - tutorials/from-numpy.md
      - tutorials/from-flower.md
  - How-to guides:
      - how-to/install.md
      - Run studies:
          - how-to/data.md
          - how-to/studies.md
          - how-to/training.md
          - how-to/cluster.md
          - how-to/resume.md
          - how-to/reports.md
          - how-to/bundles.md
          - how-to/debugging.md
          - how-to/python.md
      - Extend hearsay:
          - how-to/python-algorithms.md
          - how-to/python-protocols.md
          - how-to/python-models.md
          - how-to/python-parts.md
          - how-to/caching-schemes.md
          - how-to/cpp.md
  - Explanations:
      - explanation/network.md
      - explanation/media.md
      - explanation/mobility.md
      - explanation/methods.md
      - explanation/protocols.md
      - explanation/privacy.md
      - explanation/caching.md
      - explanation/statistics.md
      - explanation/comparisons.md
      - explanation/thesis.md
      - explanation/python-runs.md
  - Reference:
      - reference/commands.md
      - reference/scenarios.md
      - reference/metrics.md
      - reference/results.md
      - reference/formats.md
      - reference/python.md
      - reference/glossary.md
      - Components:
          - reference/components/index.md
          - reference/components/scenario.md
          - reference/components/access.md
          - reference/components/accountant.md
          - reference/components/activation.md
          - reference/components/aggregator.md
          - reference/components/algorithm.md
          - reference/components/allocation.md
          - reference/components/attack.md
          - reference/components/bandwidth.md
          - reference/components/channel.md
          - reference/components/churn.md
          - reference/components/compressor.md
          - reference/components/data.md
          - reference/components/demands.md
          - reference/components/distribution.md
          - reference/components/erasure.md
          - reference/components/fault.md
          - reference/components/layer.md
          - reference/components/medium.md
          - reference/components/metric.md
          - reference/components/motion.md
          - reference/components/noise.md
          - reference/components/optimizer.md
          - reference/components/partition.md
          - reference/components/placement.md
          - reference/components/problem.md
          - reference/components/regularizer.md
          - reference/components/schedule.md
          - reference/components/scheme.md
          - reference/components/selection.md
          - reference/components/server.md
          - reference/components/topology.md
          - reference/components/weights.md
  - Development:
      - CONTRIBUTING.md
      - architecture.md
