"""The three file formats of bags, each read from its start in the order of recording.

The libraries' readers go by an index, which a bag cut off by power loss lacks, and sort by time,
which shuffles a recording whose clock was reset. So they only list the topics of a whole file.
"""
