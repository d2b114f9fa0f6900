"""Where the standard sets are, and their checksums."""

from typing import NamedTuple

BASE_URL = (
    "https://raw.githubusercontent.com/yuan-li/truth-inference-at-scale/"
    "621789b2d57324d3559dc973b2613d2296d73f55/data"
)


class Source(NamedTuple):
    """A set's folder below `BASE_URL`, who collected it, and its files' SHA-256."""

    folder: str
    credit: str
    label_sha256: str
    truth_sha256: str


SOURCES = {
    "CF": Source(
        "active-crowd-toolkit/CF",
        "CrowdFlower, CrowdScale 2013",
        "b0f98ddc9afefffcaf9670f591a3441b1bfc3eab70f8e4c35746310962920f06",
        "8d8f1b773b310fa91e550658ef88baedc4c522ccd395a1ffa9c185327b88080f",
    ),
    "CF_amt": Source(
        "active-crowd-toolkit/CF_amt",
        "Venanzi et al. 2015",
        "6b016e49c6a166960f83ec246350ad2fbb34229348e85db84809477f49f15c5a",
        "b6fb9e58d0f026751ad33a57c3dea28389c2b957b77271bb127380f5f0935b8b",
    ),
    "MS": Source(
        "active-crowd-toolkit/MS",
        "Rodrigues, Pereira and Ribeiro 2013",
        "4e59b88dbe48a0cd545a745c9718f3955729205d29da1bf883adc64bf7a3e378",
        "981c635d5cde03cd903bf319b030178420bc8aa3b6a3b7846abea4e974bc2294",
    ),
    "SP": Source(
        "active-crowd-toolkit/SP",
        "Rodrigues, Pereira and Ribeiro 2013",
        "f7925ededbb2586bb8c787d29d0dc0fc28103daee5d436e683b42d555780e467",
        "26546f7031104001c4aa134268fe0a5df74e35b5ca7e7b7e56967849024e3ab3",
    ),
    "SP_amt": Source(
        "active-crowd-toolkit/SP_amt",
        "Venanzi et al. 2015",
        "c3ca981b7b64bde4ca2fed9b19bd3123a59e4d9b62a6931b2b61e0d8c8174a56",
        "0ef0eb520fc75972f4a586e1b639983ec204ce4eda363d726ccef4bc4ef42fe0",
    ),
    "ZC_all": Source(
        "active-crowd-toolkit/ZenCrowd_all",
        "Demartini, Difallah and Cudré-Mauroux 2012",
        "2ff13aee821c35744ee94e11b5b0fb127ea33689b5fe35f3603caaecc6aaa289",
        "c9369759a8085f7b228277c4c067cfe35a7ceaf3a90ed524c3def878ede3c5c1",
    ),
    "ZC_in": Source(
        "active-crowd-toolkit/ZenCrowd_in",
        "Demartini, Difallah and Cudré-Mauroux 2012",
        "bf5e8d2360cda1982fd4fbe70f489d61cfde4357b37f0945037eeb6f2340e47e",
        "584cc8c1f25e2aaed9d6affe656c2022109072785fcd2f6693993af3efa5974b",
    ),
    "ZC_us": Source(
        "active-crowd-toolkit/ZenCrowd_us",
        "Demartini, Difallah and Cudré-Mauroux 2012",
        "0cac72c5ef33ec97f542630aa4131bd674973b0fd0dba857a7d0c20348df51ef",
        "545c2e0c9cd7fb91b9292584bd8bd73cbf1b25d2c48325e379dbf54eee87829e",
    ),
    "product": Source(
        "crowd_truth_inference/d_jn-product",
        "Collected in Zheng et al., PVLDB 2017",
        "525098daa3d9aa4919160ecef7daaf65a42d2b92c01ffbb5b5ff17b63110b366",
        "cd86cc6574fa1693520085eb4b4919e6676afbdffbf53b708edadeeb0150d2f6",
    ),
    "senti_1k": Source(
        "crowd_truth_inference/d_sentiment",
        "Collected in Zheng et al., PVLDB 2017",
        "44b1df451bab3752540643eb13d0701f1c14d6bd1068a04703691533c8f61cea",
        "ea4d2bfe7a660efaabb6dcb07b8e9dd53d5c9bd5b271895270fa4b9f6946217c",
    ),
    "face": Source(
        "crowd_truth_inference/s4_Face%20Sentiment%20Identification",
        "Collected in Zheng et al., PVLDB 2017",
        "fc10f625183432f6ed82d783ec0afb4a2e79009843a1c20757baad5c4e469686",
        "503987498b22b586a34bd9211cce88bf4fbb436396ccae3fd5e19a64a5a8dee9",
    ),
    "adult": Source(
        "crowd_truth_inference/s5_AdultContent",
        "Collected in Zheng et al., PVLDB 2017",
        "d72988724f7cdd628ce21fa1aaabecc4d03aef21bf59644d9e4033b774ac9a32",
        "1c52c5d528d16e031360d87ce384a80611bf23dedd5c7cfddf2c8ffc058772cb",
    ),
    "bird": Source(
        "SpectralMethodsMeetEM/bluebird",
        "Welinder et al. 2010",
        "e9362c5b1af0dbace899acf1dd8c597dbdf25350285776bea0cf5255bc7bdfa3",
        "6ee30f25a19156cbb2741a8990ccae3bc1d0b60f17c3d560936d442a630d83e8",
    ),
    "dog": Source(
        "SpectralMethodsMeetEM/dog",
        "Zhou et al. 2012",
        "c240c0efc442e4936b35f28424d66fb04e687c0f29b254af94c26e15a71aa820",
        "b299494a7aba3cf5abcd3b0e002f6e899f3e1f1d864a26703325db355555cb76",
    ),
    "rte": Source(
        "SpectralMethodsMeetEM/rte",
        "Snow et al. 2008",
        "2ad788bb36cf9206c496ffdf5e4dec466a1de420bc0c403404e9d3367024ff66",
        "c30bcc6dcdfd703e6e435c24ac7e2da56d85e687be398c365d2b2656c8e7f3cb",
    ),
    "trec": Source(
        "SpectralMethodsMeetEM/trec",
        "TREC 2011 crowdsourcing track",
        "8bfc1d6036ab5b9e489755db7ea89be80a1ec0fe523527cf7966cb52f662696b",
        "e66a5ae31d542fcf1dc929d568d2f9489245fe201e48ff322b7de1f19f9e5dd6",
    ),
    "web": Source(
        "SpectralMethodsMeetEM/web",
        "Zhou et al. 2012",
        "90b6e66284288079fab48593c61fb7949f964d007fce077b13d21d0b7ab43211",
        "1b215fe642b88107fc07c0f4b9169b70e178f3a65f76926ea1fbeb86fd688c4d",
    ),
}
